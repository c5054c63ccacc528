"""PPO (Schulman et al. 2017), and the advantage actor-critic (Mnih et al. 2016) that it extends."""

import torch
from pydantic import Field
from torch import Tensor

from agents.backbones.on_policy import (
    OnPolicySettings,
    actor_critic,
    rollout_agent,
    standardized,
    value_loss,
)
from agents.core.agent import Agent
from agents.core.batch import Batch
from agents.core.learners import Descent, Step, Term
from agents.core.models import ActorCritic
from agents.core.stack import Stack


class A2CSettings(OnPolicySettings):
    value_weight: float = Field(0.5, ge=0, description="Weight of the value loss")
    max_grad_norm: float = Field(0.5, gt=0, description="Limit of each seed's gradient norm")


class PPOSettings(A2CSettings):
    epochs: int = Field(10, gt=0, description="Passes over each rollout")
    batch_size: int = Field(64, gt=1, description="Samples in an update")
    clip: float = Field(0.2, gt=0, description="How far the probability ratio may move")


def clipped_surrogate(log_ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """−min(r·A, clip(r)·A) (equation 7), written so that its gradient is one masked product."""
    ratio = log_ratio.exp()
    free, limited = ratio * advantage, ratio.detach().clamp(1 - clip, 1 + clip) * advantage
    return -torch.where(free <= limited, free, limited)


def a2c(stack: Stack, settings: A2CSettings) -> Agent:
    def policy_loss(batch: Batch) -> Tensor:
        return -batch.policy.log_prob(batch.choice) * batch.advantage

    model = actor_critic(stack, settings)
    return rollout_agent(
        stack, settings, model, on_whole=_steps(stack, settings, model, policy_loss)
    )


def ppo(stack: Stack, settings: PPOSettings) -> Agent:
    def policy_loss(batch: Batch) -> Tensor:
        log_ratio = batch.policy.log_prob(batch.choice) - batch.old_log_prob
        return clipped_surrogate(log_ratio, standardized(batch.advantage), settings.clip)

    model = actor_critic(stack, settings)
    return rollout_agent(
        stack,
        settings,
        model,
        on_minibatches=_steps(stack, settings, model, policy_loss),
        epochs=settings.epochs,
        batch_size=settings.batch_size,
    )


def _steps(
    stack: Stack, settings: A2CSettings, model: ActorCritic, policy_loss: Term
) -> dict[str, Step]:
    """One step for both networks, whose gradients are clipped together."""
    terms: dict[str, Term] = {
        "policy": policy_loss,
        "value": lambda batch: settings.value_weight * value_loss(model.critic, batch),
    }
    if settings.entropy_weight:
        terms["entropy"] = lambda batch: -settings.entropy_weight * batch.policy.entropy()
    adam = settings.adam(
        stack, model.parameters(), epsilon=1e-5, max_grad_norm=settings.max_grad_norm
    )
    return {"actor": Descent(stack, adam, model.with_policy, terms)}
