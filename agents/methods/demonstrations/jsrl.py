"""Jump-start RL: the teacher begins each episode, and hands over sooner as the learner improves."""

from operator import itemgetter
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.utils._pytree import tree_map

from agents.backbones.settings import Settings
from agents.core.agent import Agent, Annotation, Behaviour, Collected, Phase
from agents.core.exchange import Link
from agents.core.part import Part
from agents.methods.demonstrations._replay_stages import on_lock
from agents.methods.method import Context, Method


class JSRLSettings(Settings):
    stages: int = Field(10, ge=0, description="Steps in which the guide withdraws; 0 is no guide")
    stage_episodes: int = Field(8, gt=0, description="Episodes behind each decision to move on")
    tolerance: float = Field(0.1, ge=0, description="Share of the best return that may be lost")
    curriculum: bool = Field(True, description="False draws each episode's stage at random")
    guide_until: float | None = Field(
        0.5, gt=0, description="Share of the run by which the guide is gone, whatever the returns"
    )


class Curriculum(Part):
    """Each seed's `stage`. In the first, the guide acts alone, which measures its episodes."""

    remembered = ("stage", "length", "best", "tally", "episode")

    def __init__(self, context: Context, envs: int) -> None:
        super().__init__()
        self.config, self.envs, seeds = context.config, envs, context.stack.size
        self.clocks, self.generators = [context.stack.clock], context.stack.streams("guide stages")
        self.stage, self.length = np.zeros(seeds, int), np.full(seeds, np.inf)
        self.best = np.full(seeds, -np.inf)
        self.tally = np.zeros((seeds, 3))  # Episodes of this stage, their return and their steps.
        self.episode = np.zeros((4, seeds * envs))  # Each env's stage, h, return and steps.
        self.episode[1] = np.inf

    @property
    def guided(self) -> np.ndarray:
        return self.episode[3] < self.episode[1]

    @property
    def _elapsed(self) -> float:
        """The share of the time until the deadline that has passed."""
        clock, until = self.clocks[0], self.config.guide_until
        return clock.steps / clock.budget / until if until else 0.0

    def observe(self, step: Collected) -> np.ndarray:
        """Take in a step of every env, and tell which the guide took."""
        guided = self.guided
        self.episode[2] += step.reward
        self.episode[3] += 1
        ended = np.flatnonzero(step.terminated | step.truncated).tolist()
        for row in ended:
            if self.episode[0, row] == self.stage[seed := row // self.envs]:
                self.tally[seed] += 1, *self.episode[2:, row]
        for row in ended:
            self._judge(row // self.envs)
            self.episode[:, row] = self._next_episode(row // self.envs)
        if self._elapsed >= 1:  # Long episodes would keep their guide past the deadline.
            self.episode[1] = 0
        return guided

    def _judge(self, seed: int) -> None:
        config, (episodes, total, steps) = self.config, self.tally[seed]
        if episodes < config.stage_episodes:
            return
        if not self.stage[seed]:
            self.length[seed] = steps / episodes
        best = self.best[seed] = max(self.best[seed], total / episodes)
        self.stage[seed] += total / episodes >= best - config.tolerance * abs(best)
        self.tally[seed] = 0

    def _next_episode(self, seed: int) -> tuple[float, ...]:
        config, stage = self.config, self.stage[seed]
        gone = stage / config.stages
        if stage and not config.curriculum:
            gone = (1 + self.generators[seed].integers(config.stages)) / config.stages
        gone = max(gone, self._elapsed)
        return stage, np.round(self.length[seed] * (1 - gone)) if gone < 1 else 0, 0, 0


class JumpStart(Behaviour):
    """The guide for an episode's first h steps, then the learner's own behaviour."""

    def __init__(self, context: Context, agent: Agent) -> None:
        super().__init__()
        self.learner, self.curriculum = agent.behaviour, Curriculum(context, agent.envs)
        self.guide, self.generators = context.knowledge.policy, context.stack.streams("guide")
        self.first_action = getattr(context.stack.actions.space, "start", 0)
        self.orders = Link(context.stack, agent.envs, 1 + context.stack.actions.width)

    def look(self, obs: Any) -> None:
        orders = self.orders.host
        orders[:, 0] = guided = self.curriculum.guided
        if guided.any():
            orders[:, 1:] = self._advice(obs).reshape(len(orders), -1) - self.first_action
        self.orders.upload()

    def _advice(self, obs: Any) -> np.ndarray:
        if not self.guide.always_samples:
            return self.guide(obs)
        seeds, drawn = len(self.generators), []
        for seed, guided in enumerate(self.curriculum.guided.reshape(seeds, -1)):
            # A seed's stream must not move while only other seeds are guided.
            rng = self.generators[seed] if guided.any() else 0
            rows = slice(seed * len(guided), (seed + 1) * len(guided))
            drawn.append(self.guide.sample(tree_map(itemgetter(rows), obs), rng))
        return np.concatenate(drawn)

    def decide(self, obs: Tensor, time: Tensor) -> dict[str, Tensor]:
        own, orders = self.learner.decide(obs, time)["action"], self.orders.tensor
        return {"action": torch.where(orders[..., :1] > 0, orders[..., 1:], own)}


def jsrl(context: Context) -> list[Phase]:
    agent = context.backbone()
    agent.random_steps = 0
    if context.config.stages:
        agent.behaviour = behaviour = JumpStart(context, agent)
        agent.annotations["guided"] = Annotation(None, behaviour.curriculum.observe)
    return [context.on_target(agent)]


JSRL = Method(
    name="jsrl",
    paper="Uchendu et al. 2023",
    knowledge=("policy",),
    backbones=("q_learning", "r_learning", "lspi", "fqi", "dqn", "soft_q", "ddpg", "td3", "sac"),
    phases=jsrl,
    settings=JSRLSettings,
    summary="The teacher takes each episode's first steps, fewer as the learner improves.",
    differences=("S", "A", "T", "R", "μ0", "τ"),
    deviations="The combined policy is judged by its training episodes, which explore, so that no "
    "target step goes uncounted. `guide_until` is ours; None gives the paper's rule alone.",
    showcase=on_lock(
        {},
        off={"stages": 0},
        trials=[
            {},
            {"guide_until": None, "tolerance": 0.4, "stages": 5},
            {"curriculum": False, "guide_until": None},
        ],
        note="Tuning chose random stages, the paper's other variant; the curriculum was slower.",
    ),
)
