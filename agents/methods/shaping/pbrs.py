"""Potential-based reward shaping, with the teacher's value as the potential."""

from pydantic import Field
from torch import Tensor

from agents.backbones import BACKBONES
from agents.backbones.settings import Settings
from agents.core.agent import Annotation, Phase
from agents.core.batch import Batch
from agents.methods.method import Context, Method


class PBRSSettings(Settings):
    potential_scale: float = Field(1.0, ge=0, description="Factor on the teacher's value")


def shaping(potential: Tensor, next_potential: Tensor, terminated: Tensor, gamma: float) -> Tensor:
    """F = γΦ(s′) − Φ(s) (Ng et al. 1999), where Φ is zero after a termination."""
    return gamma * (1 - terminated) * next_potential - potential


def pbrs(context: Context) -> list[Phase]:
    agent, value = context.backbone(), context.knowledge.value
    agent.annotations["potential"] = Annotation(None, lambda step: value(step.obs))
    agent.annotations["next_potential"] = Annotation(None, lambda step: value(step.next_obs))

    def shape(batch: Batch) -> Batch:
        bonus = shaping(batch.potential, batch.next_potential, batch.terminated, agent.gamma)
        return batch.replace(reward=batch.reward + context.config.potential_scale * bonus)

    agent.relabels.append(shape)
    return [context.on_target(agent)]


PBRS = Method(
    name="pbrs",
    paper="Ng, Harada and Russell 1999",
    knowledge=("value",),
    # The guarantee is for discounted returns; a bonus for each episode would shift the average.
    backbones=tuple(name for name in BACKBONES if name != "r_learning"),
    phases=pbrs,
    settings=PBRSSettings,
)
