"""Policy optimisation from demonstrations: the task's reward, and a bonus for expert-like steps."""

from pydantic import Field

from agents.backbones import BACKBONES
from agents.core.agent import Phase
from agents.methods.demonstrations._discriminator import (
    AdversarialSettings,
    add_discriminator,
    imitation_reward,
)
from agents.methods.demonstrations._reach_stage import slowed
from agents.methods.method import Context, Method


class POfDSettings(AdversarialSettings):
    imitation_weight: float = Field(0.1, ge=0, description="λ, in the task's reward units")


def pofd(context: Context) -> list[Phase]:
    """r − λ·log(1 − D), with D the probability of the expert (Kang et al. 2018)."""
    agent, weight = context.backbone(), context.config.imitation_weight
    reward = imitation_reward(context, add_discriminator(context, agent))
    agent.relabels.append(lambda batch: batch.replace(reward=batch.reward + weight * reward(batch)))
    return [context.on_target(agent)]


POFD = Method(
    name="pofd",
    paper="Kang, Jie and Feng 2018",
    knowledge=("demonstrations",),
    backbones=tuple(BACKBONES),
    phases=pofd,
    settings=POfDSettings,
    summary="Adds a discriminator's reward to the task's, to explore as the demonstrations do.",
    differences=("R", "T", "μ0"),
    deviations="The discriminator is gail's. Where success ends an episode, λ·log D replaces "
    "the paper's bonus, which would pay for not finishing. The default λ is this project's.",
    cost="gail's discriminator, which the showcase updates twice as often as gail's does.",
    showcase=slowed(
        off={"imitation_weight": 0},
        knowledge="medium",
        trials=[{"learning_rate": 1e-2, "discriminator_rate": 0.01, "discriminator_every": 32}],
    ),
)
