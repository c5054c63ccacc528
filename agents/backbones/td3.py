"""DDPG (Lillicrap et al. 2016), and TD3 (Fujimoto et al. 2018), which adds three things to it."""

import torch
from pydantic import Field
from torch import Tensor

from agents.backbones.off_policy import ActorCriticSettings, critic_step, replay_agent
from agents.core.actors import DeterministicActor
from agents.core.agent import Agent
from agents.core.batch import Batch
from agents.core.behaviours import Sampling
from agents.core.distributions import Deterministic
from agents.core.layers import Target
from agents.core.learners import Descent, Follow
from agents.core.models import ActorCritic, QCritic
from agents.core.stack import Stack


class DDPGSettings(ActorCriticSettings):
    action_noise: float = Field(0.1, ge=0, description="Gaussian exploration, in half-ranges")


class TD3Settings(DDPGSettings):
    target_noise: float = Field(0.2, ge=0, description="Smoothing of the target action")
    target_noise_clip: float = Field(0.5, ge=0, description="Limit of that smoothing")


def smoothed(unit: Tensor, noise: Tensor, scale: float, limit: float) -> Tensor:
    """A unit action with clipped noise on it (Fujimoto et al. 2018, equation 14)."""
    return (unit + (scale * noise).clamp(-limit, limit)).clamp(-1.0, 1.0)


def ddpg(stack: Stack, settings: DDPGSettings) -> Agent:
    return _deterministic_agent(stack, settings, critics=1, smoothing=(0.0, 0.0))


def td3(stack: Stack, settings: TD3Settings) -> Agent:
    smoothing = settings.target_noise, settings.target_noise_clip
    return _deterministic_agent(stack, settings, critics=2, smoothing=smoothing)


def _deterministic_agent(
    stack: Stack, settings: DDPGSettings, critics: int, smoothing: tuple[float, float]
) -> Agent:
    actor = DeterministicActor(stack, settings.hidden, settings.activation)
    critic = QCritic(stack, settings.hidden, settings.activation, critics, actor.range)
    model = ActorCritic(stack, settings.normalize, actor, critic)
    adam = settings.adam(stack, actor.parameters())
    target_actor = Target(actor.net, adam)
    noise = stack.noise("smoothing", "normal", settings.batch_size, stack.actions.width)

    @torch.no_grad()
    def next_value(batch: Batch, target: Target) -> Tensor:
        unit = target_actor(batch.next_features).tanh()
        action = actor.range.squash(smoothed(unit, noise(), *smoothing) if smoothing[0] else unit)
        return critic(batch.next_features, action, target).amin(1)

    def policy_loss(batch: Batch) -> Tensor:
        return -critic.first(batch.features, batch.policy.mode())

    def explore(policy: Deterministic, noise: Tensor) -> dict[str, Tensor]:
        unit = (policy.unit + settings.action_noise * noise).clamp(-1.0, 1.0)
        return {"action": actor.range.squash(unit)}

    fit_critic, target_critic = critic_step(stack, settings, critic, next_value)
    fit_actor = Descent(
        stack,
        adam,
        model.with_policy,
        {"policy": policy_loss},
        every=settings.policy_delay,
    )
    steps = {
        "critic": fit_critic,
        "actor": fit_actor,
        "targets": Follow([target_actor, target_critic], settings.tau, every=settings.policy_delay),
    }
    behaviour = Sampling.of_actor(stack, settings.envs, model, explore)
    return replay_agent(stack, settings, model, behaviour, steps)
