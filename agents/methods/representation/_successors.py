"""Learning successor features by temporal differences, at the pace of a backbone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from agents.backbones.settings import EpsilonSettings, Settings
from agents.backbones.temporal_difference import LatestStep
from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.behaviours import EpsilonGreedy
from agents.core.layers import Target
from agents.core.learners import Descent, Effect, Follow, Step, Update
from agents.core.models import Model
from agents.core.part import Part
from agents.methods.method import Context
from agents.methods.representation._library import Library

Wanted = Callable[[Batch, Any], Tensor]
"""What ψ of the actions taken should be, given the head from which to bootstrap."""


class SourceSettings(Settings):
    source_steps: int = Field(50_000, gt=0, description="Steps of learning in each source")
    source_envs: int = Field(16, gt=0, le=4096, description="Envs side by side in the sources")


def successor_target(features: Tensor, discount: Tensor, ahead: Tensor) -> Tensor:
    """φ + γψ(s′, a′) for each policy (Barreto et al. 2017, equation 4)."""
    return features[:, :, None] + discount[..., None, None] * ahead


def bootstrapped(
    library: Library,
    features: Callable[[Batch], Tensor] = lambda batch: batch.reward_features,
    next_actions: Callable[[Batch], Tensor] | None = None,
) -> Wanted:
    """The TD target of policies that act by `next_actions`, by default the library's own."""

    def wanted(batch: Batch, head: Any) -> Tensor:
        after = batch.next_features
        actions = next_actions(batch) if next_actions else library.next_actions(after)
        ahead = library.psi_of(after, actions, head)
        return successor_target(features(batch), batch.discount, ahead)

    return wanted


def table_rate(context: Context) -> float:
    """The step size that the backbone gives each env."""
    return context.settings.learning_rate / context.settings.envs


def fitting(
    context: Context,
    library: Library,
    wanted: Wanted,
    name: str = "successors",
    taken: Callable[[Batch], Tensor] | None = None,
    value_weight: float = 0.0,
) -> dict[str, Step]:
    """The steps that move ψ of the actions taken towards `wanted`.

    A network's loss may count the error along w, which is that of Q, `value_weight` times more.
    """
    settings, head = context.settings, library.head
    taken = taken or (lambda batch: library.psi_of(batch.features, batch.action[:, :, None]))
    if library.is_table:

        def move(batch: Batch) -> None:
            change = table_rate(context) * (wanted(batch, head) - taken(batch))
            head.shift(batch.features, batch.action, change)

        return {name: Effect(move)}

    limit = getattr(settings, "max_grad_norm", None)
    adam = settings.adam(context.stack, head.parameters(), max_grad_norm=limit)
    target = Target(head, adam)

    def loss(batch: Batch) -> Tensor:
        with torch.no_grad():
            goal = wanted(batch, target)
        errors = taken(batch) - goal
        squares = errors.square().sum(-1)
        if value_weight:
            along = (errors * library.weights.detach()[:, None]).sum(-1)
            squares = squares + value_weight * along.square()
        return 0.5 * squares.mean(-1)

    follow = Follow([target], settings.tau, every=getattr(settings, "target_every", 1))
    return {name: Descent(context.stack, adam, None, {"td": loss}), f"{name} targets": follow}


def single_steps(agent: Agent, model: Model) -> Callable[[], Batch]:
    """Samples the agent's steps one by one: a longer return would be the behaviour's."""

    def sample() -> Batch:
        data: Any = agent.data
        batch = data.step if isinstance(data, LatestStep) else data.sample().map(_first)
        return model.with_features(batch.replace(discount=agent.gamma * (1 - batch.terminated)))

    return sample


def _first(window: Tensor) -> Tensor:
    return window[:, :, 0]


def refuse_hindsight(context: Context) -> None:
    if getattr(context.settings, "hindsight_goals", 0):
        raise ValueError("hindsight does not relabel reward features; set hindsight_goals=0")


def backbone_for(context: Context, source_steps: int = 0, tasks: int = 1, **changes: Any) -> Agent:
    """The backbone for `source_steps` on that many `tasks` at once, or else for the target.

    On the target it explores as at the end of its schedule, since it arrives with a policy.
    """
    settings = context.settings
    refuse_hindsight(context)
    if source_steps:
        changes["envs"] = -(-context.config.source_envs // tasks) * tasks
    elif isinstance(settings, EpsilonSettings):
        changes["epsilon_start"] = settings.epsilon_end
    agent = context.backbone(steps=source_steps or None, **changes)
    agent.random_steps *= bool(source_steps)
    return agent


def library_agent(
    context: Context,
    model: Any,
    steps: dict[str, Step],
    source_steps: int = 0,
    tasks: int = 1,
) -> Agent:
    """The backbone's data, exploration and pace, with another model and other learning steps.

    The target's phase must begin with the library's `release_constants`.
    """
    changes = {"n_step": 1} if hasattr(context.settings, "n_step") else {}
    if getattr(context.settings, "priority_exponent", 0):
        raise ValueError("successor features replay steps evenly; set priority_exponent=0")
    agent = backbone_for(context, source_steps, tasks, **changes)
    agent.model = model
    if isinstance(explorer := agent.behaviour, EpsilonGreedy):
        explorer.model = model
    learner: Any = agent.learners["backbone"]
    learner.sample, learner.steps = single_steps(agent, model), nn.ModuleDict(steps)
    if "normalization" in agent.learners:
        agent.learners["normalization"].encoder = model.encoder
    return agent


def beside(agent: Agent, model: Model, steps: dict[str, Step]) -> Update:
    """A learner that takes `steps` whenever the agent's backbone learns."""
    pace: Any = agent.learners["backbone"]
    timing = {"every": pace.every, "start": pace.start, "repeats": pace.repeats}
    return Update(agent.stack, single_steps(agent, model), steps, **timing)


def beginning(phase: Phase, *actions: Callable[[], object]) -> Phase:
    """The phase, which first runs `actions` and then has all its parts take up the result."""

    def begin() -> None:
        with torch.no_grad():
            for action in actions:
                action()
            for part in phase.agent.modules():
                if isinstance(part, Follow | Fresh):
                    part.catch_up()

    return replace(phase, begin=begin)


class Fresh(Part):
    """A part that starts anew with each task."""

    def catch_up(self) -> None:
        """Forget the last task."""


def all_sources(context: Context, agent: Agent) -> Phase:
    """`source_steps` in each source, side by side."""
    tasks = [context.source_task(index) for index in range(len(context.teachers))]
    return context.together(agent, tasks, context.config.source_steps * len(tasks), "sources")


def kept_arrays(context: Context, name: str, *same: str) -> dict[str, Any]:
    """What an earlier run has kept, if one was given, with this discount and the `same` entries.

    Its origin covers neither of those. Where the sources may differ, it leaves even the names of
    observations and actions open.
    """
    earlier = context.earlier
    if earlier is None:
        return {}
    if earlier.gamma != context.settings.gamma:
        raise ValueError(
            f"what the bundle keeps of {name} is discounted by {earlier.gamma}, not by "
            f"{context.settings.gamma}; set gamma={earlier.gamma}, or learn it again"
        )
    for kind in same:
        theirs = getattr(earlier.domain, f"{kind}_names", None)
        if theirs != getattr(context.pair.target, f"{kind}_names"):
            raise ValueError(
                f"the bundle's {name} was learned for a target with other {kind} entries than "
                "this one; leave the bundle out, to learn in the source again"
            )
    return earlier.extras[name].to_dict()
