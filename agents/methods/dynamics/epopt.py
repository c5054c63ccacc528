"""EPOpt: train under randomly drawn physics, on the episodes that went worst."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

import tlenvs
from agents.backbones.settings import Settings
from agents.core.agent import Agent, Annotation, Collected, Learner, Phase
from agents.core.graphs import Graph
from agents.core.lanes import MappedTask
from agents.core.returns import discounted_sums
from agents.core.tasks import Task
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.showcase import Showcase
from tlenvs import Bundle, Domain, Pair
from tlenvs.knowledge import rewarded_like

_USUALLY_VARIED = ("mass", "friction", "damping", "gear")


class EpoptSettings(Settings):
    worst_share: float = Field(
        0.1, gt=0, le=1, description="ε: of the episodes learned from; 1 is domain randomisation"
    )
    source_steps: int = Field(1_000_000, gt=0, description="Steps under drawn physics")
    all_episodes_until: float = Field(0.5, ge=0, le=1, description="Share of those with ε = 1")
    ranked_envs: int = Field(40, gt=0, description="Envs whose episodes are ranked in an update")
    varied: tuple[str, ...] | None = Field(
        None,
        description="Families to draw. None: the source's own if it draws physics, else those of "
        "mass, friction, damping and gear that the robot has",
    )
    spread: float = Field(2.0, ge=1, description="Factors are log-uniform from 1/spread to spread")


def draws_physics(domain: Domain) -> bool:
    """A drawn reward, start or sensor does not count."""
    unpaid = rewarded_like(domain, domain.source()) or domain
    moving = tuple(shift for shift in unpaid.shifts if shift.part in ("T", "A"))
    engine = replace(unpaid, shifts=moving).engine()
    engine.simulator.close()
    return bool(engine.assembly.variables)


def randomized(source: Domain, varied: Sequence[str] | None, spread: float) -> Domain:
    """The source with a factor on each family drawn for each episode."""
    if varied is None:
        with closing(source.simulator()) as simulator:
            knobs = () if draws_physics(source) else simulator.knobs
        varied = [family for family in _USUALLY_VARIED if family in knobs]
    scale = {"scale": {"log_uniform": [1 / spread, spread]}}
    return tlenvs.domain(source, shifts=[{family: scale} for family in varied if spread > 1])


def worst_episodes(earned: Tensor, ended: Tensor, share: float) -> Tensor:
    """1 at the `[seeds, time, envs]` steps of the episodes at or below that quantile of return.

    `earned` is an episode's return so far. One that has not ended has no rank.
    """
    ranked = torch.where(ended > 0, earned, math.inf).flatten(1).sort().values
    count = (share * ended.sum((1, 2)) - 1e-4).ceil().clamp(min=1).long()
    limit = ranked.gather(1, count[:, None] - 1)
    return discounted_sums(ended * (earned <= limit[..., None]), 1 - ended)


class WorstEpisodes(Learner):
    """Fills a scored rollout with the steps of its worst episodes, repeated evenly."""

    remembered = ("updates", "earned")

    def __init__(self, agent: Agent, share: float) -> None:
        rollouts: Any = agent.learners["rollouts"]
        super().__init__(every=rollouts.every)
        self.earned = np.zeros(agent.stack.size * agent.envs)
        agent.annotations["earned"] = Annotation(None, self._earn)
        places = agent.stack.tensor((np.arange(self.every) + 0.5) / self.every, torch.float64)

        def select() -> None:
            table = rollouts.table
            steps = rollouts.whole().map(lambda field: field.unflatten(1, (-1, agent.envs)))
            ended = torch.maximum(steps.terminated, steps.truncated)
            totals = worst_episodes(steps.earned, ended, share).flatten(1).double().cumsum(1)
            rows = torch.searchsorted(totals, places * totals[:, -1:])
            table.copy_(table.gather(1, rows[..., None].expand_as(table)))

        self.select = Graph(agent.stack, select)

    def learn(self) -> None:
        self.select()
        self.updates += 1

    def _earn(self, step: Collected) -> np.ndarray:
        earned = self.earned + step.reward
        self.earned = earned * ~(step.terminated | step.truncated)
        return earned


def robust_agent(context: Context, horizon: int) -> Agent:
    """The backbone with rollouts in which each env ends an episode, learning from the worst."""
    config = context.config
    changes = {"envs": config.ranked_envs, "rollout": horizon}
    if epochs := getattr(context.settings, "epochs", None):  # The repeats stand in for the rest.
        changes["epochs"] = max(1, round(epochs * config.worst_share))
    agent = context.backbone(**changes)
    first, *rest = agent.learners.items()
    worst = WorstEpisodes(agent, config.worst_share)
    agent.learners = nn.ModuleDict([first, ("worst episodes", worst), *rest])  # type: ignore[arg-type]
    return agent


def epopt(context: Context) -> list[Phase]:
    config, agent = context.config, context.backbone()
    mapping = context.knowledge.mapping_from_original
    drawn = Task.of(randomized(mapping.source, config.varied, config.spread))
    task = replace(MappedTask.between(mapping, context.stack.task), source=drawn)
    robust = robust_agent(context, drawn.horizon or 1)
    agent.robust = robust.model
    keep(agent, "epopt", robust.model)

    def hand_over(giver: Agent, taker: Agent) -> None:
        taker.model.load_state_dict(giver.model.state_dict())
        moments = (each.learners["rollouts"].return_moments for each in (taker, giver))
        next(moments).load_state_dict(next(moments).state_dict())  # type: ignore[union-attr]

    def in_source(name: str, learner: Agent, share: float) -> Phase:
        rollout: Any = learner.learners["rollouts"].every
        steps = math.ceil(share * config.source_steps / rollout) * rollout
        return Phase(name, learner, steps, task, "source")

    target = replace(context.on_target(agent), begin=lambda: hand_over(robust, agent))
    if recall(context, "epopt", robust.model):
        return [target]
    share = 1 if config.worst_share == 1 else config.all_episodes_until
    plain = in_source("all episodes", agent, share)
    if share == 1:
        return [plain, replace(target, begin=lambda: hand_over(agent, robust))]
    worst = in_source("worst episodes", robust, 1 - share)
    return [*[plain] * bool(share), replace(worst, begin=lambda: hand_over(agent, robust)), target]


def _objection(pair: Pair, teachers: Sequence[Bundle], backbone: str) -> str | None:
    if not pair.source.max_episode_steps:
        return "it ranks whole episodes, and the source's have no time limit; give it one"
    if not draws_physics(randomized(pair.source, None, 2)):
        return (
            f"{pair.source.id} has no physics to draw; give the source a distribution, "
            "such as slip={'uniform': [0, 0.3]}"
        )
    return None


EPOPT = Method(
    name="epopt",
    paper="Rajeswaran, Ghotra, Ravindran and Levine 2017",
    summary="Trains in the source with physics drawn for each episode, at last on the worst ε of "
    "the episodes alone; ε = 1 is plain domain randomisation.",
    knowledge=(),
    backbones=("ppo", "a2c", "trpo"),
    phases=epopt,
    settings=EpoptSettings,
    differences=("T",),
    regime="zero-shot",
    requires=_objection,
    deviations="Target steps fine-tune the policy, where the paper uses them to narrow the "
    "distribution of physics. An episode that spans two rollouts is ranked by its whole return, "
    "and teaches by its later steps.",
    showcase=Showcase(
        "TLCartPole-physics-v0",
        "ppo",
        10_000,
        env={"level": "hard"},
        off={"worst_share": 1},
        settings={"hidden": [32, 32], "source_steps": 120_000, "spread": 3},
        grid={"learning_rate": [2e-3, 6e-3, 2e-2], "rollout": [8, 16, 32]},
        trials=[{"learning_rate": 2e-3, "worst_share": share} for share in (0.1, 0.3)],
        note="Plain domain randomisation, the off arm, already balances for the whole episode, "
        "and the worst episodes add nothing. Scratch's best trial is at a corner of its grid.",
    ),
)
