"""Costs that depend on the policy at each state, such as its divergence from a prior."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from agents.backbones.ppo import PPOSettings
from agents.backbones.settings import Settings
from agents.backbones.trpo import TRPOSettings
from agents.core.agent import Agent, Annotation
from agents.core.batch import Batch
from agents.core.distributions import ActionRange, Categorical, Gaussian, SquashedGaussian
from agents.core.learners import Term
from agents.core.models import QNetwork, ValueCritic
from agents.methods.method import Context
from agents.methods.teacher import advice

SOFT = ("soft_q", "sac", "a2c", "ppo", "trpo")

Prior = Callable[[Batch], Any]
"""The prior's action distribution at the batch's observations."""

_SMALLEST_SPREAD = 1e-3


class TeacherPriorSettings(Settings):
    teacher_floor: float = Field(
        0.05, gt=0, le=1, description="Share of a discrete teacher's probability spread evenly"
    )
    teacher_spread: float = Field(
        0.3, gt=0, description="Of the Gaussian around a continuous teacher, in half-ranges"
    )


def annotate_twice(agent: Agent, width: int, ask: Callable[[Any], np.ndarray]) -> None:
    """Store the answer for a step's observation as `advice`, and the next as `next_advice`."""
    agent.annotations["advice"] = Annotation(width, lambda step: ask(step.obs))
    agent.annotations["next_advice"] = Annotation(width, lambda step: ask(step.next_obs))


def teacher_prior(context: Context, agent: Agent) -> Prior:
    """The teacher as a distribution that rules no action out."""
    stack, config, teacher = context.stack, context.config, context.knowledge
    actions = stack.actions.count
    if not stack.actions.discrete:
        span, spread = ActionRange(stack), stack.tensor([math.log(config.teacher_spread)] * actions)
        annotate_twice(agent, actions, lambda obs: teacher.policy(obs).reshape(-1, actions))
        return lambda batch: Gaussian(span.to_unit(batch.advice), spread, span)
    generators, floor = stack.streams("teacher"), config.teacher_floor

    def floored(obs: Any) -> np.ndarray:
        return np.log((1 - floor) * advice(teacher, obs, generators) + floor / actions)

    annotate_twice(agent, actions, floored)
    if isinstance(agent.model, QNetwork):
        del agent.annotations["next_advice"]
    return lambda batch: Categorical(batch.advice)


def surprise(policy: Any, prior: Any) -> Tensor:
    """H(policy, prior). A continuous policy stands as its actions at ±1 standard deviation."""
    if isinstance(policy, Categorical):
        return prior.cross_entropy(policy.logits.softmax(-1))
    if isinstance(policy, SquashedGaussian):
        points = [policy.sample(torch.full_like(policy.mean, side))[0] for side in (-1, 1)]
    elif isinstance(policy, Gaussian):
        points = [policy.sample(torch.full_like(policy.mean, side)) for side in (-1, 1)]
    else:
        points = [policy.mode()]
    return prior.cross_entropy(torch.cat(points, -1))


def charge_states(context: Context, agent: Agent, name: str, cost: Term) -> None:
    """Make an actor-critic maximise its return less the discounted sum of `cost(batch)`.

    The actor descends the cost where it stands, and each reward pays for the cost at the next
    state; together they are the objective's gradient (Czarnecki et al. 2019).
    """
    model: Any = agent.model
    standardizes = isinstance(context.settings, PPOSettings | TRPOSettings)

    def now(batch: Batch) -> Tensor:
        # The cost must shrink as the advantages have, or its weight would not be in reward units.
        if not isinstance(model.critic, ValueCritic):
            return cost(batch)
        unit = model.critic.scale[:, None]
        if standardizes:
            unit = unit * batch.advantage.std(1, False, True).clamp(min=_SMALLEST_SPREAD)
        return cost(batch) / unit

    def later(batch: Batch) -> Batch:
        policy = model.actor(model.encode(batch.next_obs))
        advised = getattr(batch, "next_advice", None)
        charge = cost(batch.replace(obs=batch.next_obs, advice=advised, policy=policy))
        return batch.replace(reward=batch.reward - agent.gamma * (1 - batch.terminated) * charge)

    agent.steps["actor"].terms[name] = now
    agent.relabels.append(later)


def soft_backbone(context: Context, temperature: float, steps: int | None = None) -> Agent:
    """The backbone, with a fixed temperature if it has one."""
    has_one = hasattr(context.settings, "temperature")
    changes: dict[str, Any] = {"temperature": temperature} if has_one else {}
    agent = context.backbone(steps=steps, **changes)
    if "actor" in agent.steps:
        agent.steps["actor"].terms.pop("temperature", None)
    return agent


def regularize(context: Context, agent: Agent, prior: Prior, tau: float, alpha: float) -> None:
    """Make a `soft_backbone` maximise r + τα·log prior − τ·log π, so that π ∝ prior^α·exp(Q/τ).

    A Q-network learns Q + τα·log prior, whose softmax is that policy and whose soft maximum is
    V = τ·log Σ prior^α·exp(Q/τ) (Schulman, Chen and Abbeel 2017; Teh et al. 2017).
    """
    if isinstance(agent.model, QNetwork):
        # Later steps of an n-step return get no entropy bonus, so they pay nothing here either.
        first = context.stack.tensor(np.eye(context.settings.n_step)[0] * tau * alpha)
        agent.relabels.append(
            lambda batch: batch.replace(
                reward=batch.reward + first * prior(batch).log_prob(batch.action)
            )
        )
        return

    def cost(batch: Batch) -> Tensor:
        policy = batch.policy
        charge = alpha * surprise(policy, prior(batch))
        # SAC pays its own entropy bonus.
        return tau * (charge if isinstance(policy, SquashedGaussian) else charge - policy.entropy())

    def inner_entropy(windows: Batch) -> Batch:
        """SAC's bonus comes with the value at a window's end, so the states before it lack one."""
        policy = model.actor(model.encode(windows.next_obs))
        densities = [policy.sample(torch.full_like(policy.mean, side))[1] for side in (-1, 1)]
        goes_on = inner * (1 - torch.maximum(windows.terminated, windows.truncated))
        bonus = -tau * (densities[0] + densities[1]) / 2
        return windows.replace(reward=windows.reward + agent.gamma * goes_on * bonus)

    charge_states(context, agent, "prior", cost)
    model: Any = agent.model
    if hasattr(model, "log_temperature") and context.settings.n_step > 1:
        inner = context.stack.tensor(1 - np.eye(context.settings.n_step)[-1])
        agent.relabels.append(inner_entropy)
