"""Learning in the source and the target side by side, with many source steps to one target step."""

from collections.abc import Sequence
from typing import Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from agents.backbones.settings import Settings
from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.encoder import Moments
from agents.core.learners import Normalization
from agents.core.part import Part
from agents.core.replay import Replay, Ring
from agents.core.stack import Stack
from agents.core.tasks import Task
from agents.methods.demonstrations._standardized import PairEncoder
from agents.methods.method import Context
from tlenvs import Bundle, Pair
from tlenvs.knowledge import rewarded_like

REPLAYING = ("sac", "td3", "ddpg", "dqn", "soft_q")
COST = "Each target step comes with `source_ratio` source steps, and their updates."

_STEPS_BETWEEN_NORMALIZATIONS = 200


class TwoDomainSettings(Settings):
    source_ratio: int = Field(10, gt=0, le=1000, description="Source steps to one target step")
    dynamics_hidden: tuple[PositiveInt, ...] = Field(
        (64, 64), description="Hidden layers of the networks that tell the dynamics apart"
    )


def objection(pair: Pair, teachers: Sequence[Bundle], backbone: str) -> str | None:
    """Why source steps cannot stand in for the target's."""
    if Task.of(pair.target).observations.image:
        return "it tells dynamics apart by states, and these observations are images"
    paying = rewarded_like(pair.source, pair.target)
    if paying != pair.source:
        mend = (
            "use a source of the target's robot" if paying is None else "give the source its reward"
        )
        return f"it learns from the source's rewards, which are not the target's here; {mend}"
    for each in pair.differences:
        if (each.part, each.family) == ("R", "parameters"):  # One that moves the agent as well.
            return f"it learns from the source's rewards, which differ by {each.text}"
    return None


def two_domain_agent(context: Context, **changes: Any) -> tuple[Agent, Phase]:
    """The backbone, with its envs in groups whose last one runs the target and has `task` 1."""
    settings, group = context.settings, context.config.source_ratio + 1
    for name in ("priority_exponent", "hindsight_goals"):
        if getattr(settings, name, 0):
            raise ValueError(f"this method samples each domain's steps evenly; set {name}=0")
    groups = -(-settings.envs // group)
    steps = -(-context.stack.steps // groups) * groups * group
    agent = context.backbone(steps=steps, envs=groups * group, **changes)
    tasks = [context.source_task()] * (group - 1) + [context.stack.task]
    return agent, context.together(agent, tasks, name="target")


class ByDomain(Part):
    """Draws `source` windows of source steps from a replay, then `target` of the target's."""

    def __init__(self, context: Context, replay: Any, source: int, target: int) -> None:
        super().__init__()
        assert isinstance(replay, Replay)
        stack, self.ratio = context.stack, context.config.source_ratio
        self.windows, self.rows = replay.windows, lambda: replay.rows
        self.noise = stack.noise("domains", "fine", source + target)
        self.in_target = stack.tensor([False] * source + [True] * target, torch.bool)

    def forward(self) -> Batch:
        place = self.noise() * (self.rows() / (self.ratio + 1))
        group = place.floor()
        lane = torch.where(self.in_target, self.ratio, (place - group) * self.ratio)
        return self.windows(group.long() * (self.ratio + 1) + lane.long())

    def steps(self) -> Batch:
        """The first step of each window."""
        return self().map(lambda field: field[:, :, 0])


def replay_by_domain(context: Context, agent: Agent, target: int) -> None:
    """Make the backbone's batches hold `target` steps of the target, and else the source's."""
    agent.by_domain = ByDomain(context, agent.data, context.settings.batch_size - target, target)
    agent.data.sample = agent.by_domain.forward


class Scales(Normalization):
    """Standardises observations, actions and the change of a step, by the steps of both domains."""

    def __init__(self, stack: Stack, ring: Any, envs: int) -> None:
        assert isinstance(ring, Ring)
        pairs = PairEncoder(stack)
        super().__init__(pairs.encoder, ring, envs, -(-_STEPS_BETWEEN_NORMALIZATIONS // envs))
        self.pairs, self.changes = pairs, Moments(stack, stack.observations.width)
        self.changes.variance.fill_(1)

    def learn(self) -> None:
        super().learn()
        steps = self.ring.latest(self.slots)
        self.changes.add((steps.next_obs - steps.obs).flatten(1, 2))

    def change(self, steps: Batch) -> Tensor:
        rows = (steps.next_obs - steps.obs).flatten(1, -2)
        scaled = (rows - self.changes.mean.float()) / self.changes.std()
        return scaled.clamp(-self.encoder.clip, self.encoder.clip).view(steps.obs.shape)
