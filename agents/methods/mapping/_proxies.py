"""Proxy tasks: other rewards, which both bodies have already learned to earn."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from pydantic import Field
from torch import nn

import tlenvs
from agents.core.agent import Agent
from agents.methods.demos import DemonstrationSettings
from agents.methods.keeping import keep, recall
from agents.methods.method import Context
from tlenvs import Bundle, Domain, Pair, knowledge
from tlenvs.mappings import NetworkMap

_MEND = "name rewards in proxy_tasks, and in proxy_teachers a (source, target) bundle for each"


class ProxySettings(DemonstrationSettings):
    proxy_tasks: tuple[dict[str, Any], ...] = Field(
        (), description="Arguments of a reward shift for each; none: the registered other goals"
    )
    proxy_teachers: tuple[tuple[str, str], ...] = Field(
        (), description="Paths of each proxy task's source and target bundle; none: the experts"
    )
    proxy_steps: int = Field(1000, gt=0, description="Recorded for each proxy task and body")
    task_entries: tuple[str, ...] = Field(
        ("goal.*",), description="Observation entries that are copied, not learned"
    )


@dataclass(frozen=True)
class Entries:
    """Of one domain's observation, where the body's `own` entries and the `shared` ones lie."""

    space: Any
    own: list[int]
    shared: list[int]

    @classmethod
    def of(cls, pair: Pair, patterns: tuple[str, ...]) -> tuple["Entries", "Entries"]:
        domains = pair.source, pair.target
        # A rotated entry keeps its name but not its meaning.
        mixed = any(shift.family == "rotated" for domain in domains for shift in domain.shifts)
        common = [n for n in pair.source.observation_names if n in pair.target.observation_names]
        shared = [n for n in common if not mixed and any(fnmatch(n, each) for each in patterns)]

        def split(domain: Domain) -> "Entries":
            names = domain.observation_names
            own = [index for index, name in enumerate(names) if name not in shared]
            if not own:
                raise ValueError(f"task_entries leaves {domain.id} nothing to map; name fewer")
            return cls(domain.observation_space, own, [names.index(name) for name in shared])

        return split(pair.source), split(pair.target)

    @property
    def width(self) -> int:
        return len(self.own) + len(self.shared)

    def picking(self, which: list[int]) -> np.ndarray:
        """The matrix by which rows are multiplied to leave these entries."""
        return np.eye(self.width)[:, which]

    def map_to(self, other: "Entries", network: knowledge.MLP) -> NetworkMap:
        """`network` between the bodies' own entries, with the shared ones copied."""
        weights, biases, place = [*network.weights], [*network.biases], other.picking(other.own).T
        weights[0] = self.picking(self.own) @ weights[0]
        weights[-1], biases[-1] = weights[-1] @ place, biases[-1] @ place
        copy = other.picking(other.shared) @ self.picking(self.shared).T
        whole = knowledge.MLP(weights, biases, network.activation)
        return NetworkMap(self.space, other.space, whole, copy)


class Proxies:
    """Both bodies' episodes on each proxy task. If `paired`, they begin from the same seeds."""

    def __init__(self, context: Context, *, paired: bool, noise: float = 0.0) -> None:
        pair, config = context.pair, context.config
        self.steps, self.noise, self.seeds = config.proxy_steps, noise, (0, int(not paired))
        rewards = config.proxy_tasks or _default_rewards(pair)
        if not rewards:
            raise ValueError(f"{pair.id} has no other task to align on; {_MEND}")
        paths = config.proxy_teachers or [("expert", "expert")] * len(rewards)
        if len(paths) != len(rewards):
            raise ValueError(f"there are {len(rewards)} proxy tasks for {len(paths)}; {_MEND}")
        _refuse_evaluated(pair, rewards, "leave it out")
        self.teachers = [
            (
                _teacher(paying(pair.source, reward), ours),
                _teacher(paying(pair.target, reward), theirs),
            )
            for reward, (ours, theirs) in zip(rewards, paths, strict=True)
        ]

    @property
    def cost(self) -> int:
        """The steps recorded for each seed, none of which is on the target task."""
        recorded = ["demonstrations" not in t.parts for both in self.teachers for t in both]
        return self.steps * sum(recorded)

    @cached_property
    def episodes(self) -> list[list[knowledge.Demonstrations]]:
        """The source's and the target's, task by task."""
        return [
            [
                teacher.demonstrations
                if "demonstrations" in teacher.parts
                else teacher.record(steps=self.steps, seed=seed, noise=self.noise)
                for teacher, seed in zip(both, self.seeds, strict=True)
            ]
            for both in self.teachers
        ]


def paying(domain: Domain, reward: dict[str, Any]) -> Domain:
    """The same body under these arguments of a reward shift; without any, the robot's own."""
    body = replace(domain, shifts=tuple(s for s in domain.shifts if s.family != "reward"))
    return tlenvs.domain(body, shifts=[{"reward": reward}]) if reward else body


def reuse(context: Context, agent: Agent, name: str, module: nn.Module) -> bool:
    """Keep `module` in the run's bundles, and fill it from an earlier run's if one was given."""
    keep(agent, name, module)
    pair = context.pair
    if context.earlier:
        earlier = knowledge.learned_mapping(context.earlier)
        for then, now in (earlier.source, pair.source), (earlier.target, pair.target):
            if paying(then, {}) != paying(now, {}):
                raise ValueError(
                    f"the earlier run of {name} aligned {then}, which differs from {now} in more "
                    "than the reward; leave its bundle out"
                )
        kept: Any = context.earlier.extras.get("proxy tasks")
        if kept is None:
            raise ValueError(f"the earlier run of {name} names no proxy tasks; leave it out")
        rewards = json.loads(kept.names[0])
        _refuse_evaluated(pair, rewards, "leave out the bundle that was aligned on it")
    else:
        rewards = context.config.proxy_tasks or _default_rewards(pair)
    agent.kept["proxy tasks"] = lambda seed: knowledge.Arrays([json.dumps(rewards)], [np.zeros(1)])
    return recall(context, name, module, same=())


def _refuse_evaluated(pair: Pair, rewards: Iterable[dict[str, Any]], mend: str) -> None:
    for reward in rewards:
        if _is_evaluated(pair, reward):
            raise ValueError(f"the proxy task {reward} is the target's own; {mend}")


def _default_rewards(pair: Pair) -> list[dict[str, Any]]:
    """The goals of the target robot's reward levels, but for the one that is evaluated."""
    family, rewards = f"TL{pair.target.robot}-reward-v0", []
    if family in tlenvs.ids() and _kin(pair.source) == _kin(pair.target):
        levels = [tlenvs.domain(family, level=level) for level in ("easy", "medium", "hard")]
        rewards = [{"variant": "goal", "goal": goal} for goal in map(_goal, levels) if goal]
    return [reward for reward in rewards if not _is_evaluated(pair, reward)]


def _kin(domain: Domain) -> tuple[str, ...]:
    """Robots with the same reward terms are paid for the same kind of goal."""
    return domain.source().reward_names


def _goal(domain: Domain) -> list[float] | None:
    """The goal that a shift sets, if one does."""
    goals = [
        getattr(s, "goal", None) or getattr(s, "values", {}).get("goal") for s in domain.shifts
    ]
    return next((np.ravel(goal).tolist() for goal in goals[::-1] if goal), None)


def _is_evaluated(pair: Pair, reward: dict[str, Any]) -> bool:
    """Whether a teacher of the target's body on this task would give the answer away."""
    proxy = paying(pair.target, reward)
    if goal := _goal(proxy) if "goal" in reward else None:
        default = pair.target.source().simulator().parameters["goal"].default
        return goal == (_goal(pair.target) or np.ravel(default).tolist())
    return set(map(repr, proxy.shifts)) == set(map(repr, pair.target.shifts))


def _teacher(domain: Domain, path: str) -> Bundle:
    try:
        return _expert(domain) if path == "expert" else knowledge.knowledge_for(domain, path)
    except knowledge.NoTeacher:
        raise ValueError(f"the proxy task {domain} has no expert; {_MEND}") from None


_expert = lru_cache(maxsize=64)(knowledge.knowledge_for)
