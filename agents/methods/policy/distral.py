"""Distral: task policies stay close to a shared prior, which is distilled from them all."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.learners import Descent, Normalization, Update
from agents.core.optimizer import Adam
from agents.core.replay import Replay
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.policy import _student
from agents.methods.policy._stages import SOFT_TABLE, rooms_by_soft_q
from agents.methods.policy._state_costs import SOFT, regularize, soft_backbone
from agents.methods.policy._team import Team
from agents.methods.policy._warm_start import WarmStartSettings
from agents.methods.warm_start import warm_start

_RECENT_STEPS = 4000
_STEPS_BETWEEN_UPDATES = 16
_SLOTS_BETWEEN_NORMALIZATIONS = 16


class DistralSettings(WarmStartSettings):
    prior_weight: float = Field(0.8, ge=0, le=1, description="α; the rest is an entropy bonus")
    kl_weight: float = Field(0.2, gt=0, description="1/β, in reward units; replaces `temperature`")
    prior_rate: float = Field(2e-3, gt=0, description="Adam's step size for the prior")
    source_steps: int = Field(50_000, gt=0, description="Steps in each source before the target")
    joint: bool = Field(False, description="Learn the target beside the sources, not after them")


def distral(context: Context) -> list[Phase]:
    stack, config = context.stack, context.config
    if getattr(context.settings, "hindsight_goals", 0):
        raise ValueError("distral cannot relabel the sources' goals; set hindsight_goals=0")
    agent = soft_backbone(context, config.kl_weight)
    prior = _student.twin(stack, agent.model)

    def under_prior(member: Agent) -> Agent:
        def advised(batch: Batch) -> Any:
            with torch.no_grad():
                return _student.policy_of(prior, prior.encode(batch.obs))

        regularize(context, member, advised, config.kl_weight, config.prior_weight)
        member.prior = prior
        return member

    def source_agents(steps: int) -> list[Agent]:
        return [under_prior(soft_backbone(context, config.kl_weight, steps)) for _ in sources]

    under_prior(agent)
    if not config.prior_weight:
        return [context.on_target(agent)]
    recalled = recall(context, "distral", prior)
    sources = [context.source_task(index) for index in range(len(context.teachers))]
    if config.joint:
        team = _team(context, prior, [agent, *source_agents(stack.steps)])
        keep(team, "distral", prior)
        return [context.together(team, [stack.task, *sources])]
    keep(agent, "distral", prior)
    warm_start(agent, config.critic_warmup, config.kl_weight)
    target = _student.succeeded_by(context, agent, prior, power=config.prior_weight)
    if recalled:
        return [target]
    team = _team(context, prior, source_agents(config.source_steps))
    return [context.together(team, sources, config.source_steps * len(sources), "sources"), target]


def _team(context: Context, prior: Any, members: list[Agent]) -> Team:
    """The members learn their tasks, while the prior is fitted to their recent actions."""
    stack, envs = context.stack, members[0].envs * len(members)
    recent = Replay(stack, -(-_RECENT_STEPS // members[0].envs), envs, _student.BATCH, window=1)
    team = Team(members, recent)
    # A discount far shorter than the episodes would leave all but their starts out of the prior.
    discount = max(team.gamma, 1 - 1 / (stack.task.horizon or torch.inf))
    choices = stack.tensor(range(stack.actions.count))

    def unlikelihood(batch: Batch) -> Tensor:
        """−γ^t·log π₀(a|s), over the actions of all the tasks (Teh et al. 2017)."""
        taken = getattr(batch, "choice", batch.action)
        taken = (taken == choices).float() if stack.actions.discrete else taken
        policy = _student.policy_of(prior, prior.encode(batch.obs))
        return discount**batch.time * policy.cross_entropy(taken)

    adam = Adam(_student.policy_part(prior).parameters(), context.config.prior_rate)
    scaling = Normalization(prior.encoder, recent, envs, _SLOTS_BETWEEN_NORMALIZATIONS)
    team.learners["prior normalization"] = scaling
    team.learners["prior"] = Update(
        stack,
        lambda: recent.sample().map(lambda window: window[:, :, 0]),
        {"prior": Descent(stack, adam, None, {"likelihood": unlikelihood})},
        every=_STEPS_BETWEEN_UPDATES * len(members),
        start=scaling.every,
    )
    return team


DISTRAL = Method(
    name="distral",
    paper="Teh et al. 2017",
    summary="Learns the tasks together, each held close to a prior distilled from them all.",
    knowledge=(),
    backbones=SOFT,
    phases=distral,
    settings=DistralSettings,
    differences=("R", "T"),
    several_sources=True,
    deviations="Each task has a network of its own, the paper's one-column form. Unless `joint`, "
    "the target comes after the sources, and starts as the prior, which then stays fixed. The "
    "prior's discount is at least 1 − 1/horizon.",
    showcase=rooms_by_soft_q(
        off={"prior_weight": 0},
        settings=SOFT_TABLE | {"source_steps": 4000, "prior_rate": 0.05},
        trials=[{"learning_rate": 0.06, "kl_weight": tau} for tau in (0.1, 0.3)],
    ),
)
