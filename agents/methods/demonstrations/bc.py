"""Behaviour cloning: fit the policy to the demonstrations, then improve it by reinforcement."""

from pydantic import Field
from torch import Tensor

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.dataset import Dataset
from agents.core.models import QCritic
from agents.methods.demonstrations._clone import (
    WITH_ACTORS,
    CloneSettings,
    clone_first,
    cloning_loss,
)
from agents.methods.demonstrations._reach_stage import drifting
from agents.methods.method import Context, Method
from agents.methods.warm_start import anchor_strength


class BCSettings(CloneSettings):
    anchor_weight: float = Field(
        3.0, ge=0, description="Of the cloning loss beside a Q critic, in units of 1 + |Q|"
    )
    anchor_steps: int = Field(200_000, gt=0, description="Target steps over which it falls to 0")


def anchor(agent: Agent, weight: float, steps: int) -> None:
    """Keep cloning while a Q critic is young.

    It has seen only the clone's own actions, so its slope along them would undo the clone.
    """
    demos = agent.demos
    assert isinstance(demos, Dataset)

    def loss(batch: Batch) -> Tensor:
        scale = anchor_strength(agent, batch, weight, steps)
        return scale * cloning_loss(agent.model, demos.sample()).mean(1, keepdim=True)

    agent.steps["actor"].terms["cloning"] = loss


def bc(context: Context) -> list[Phase]:
    agent, config = context.backbone(), context.config
    cloning = clone_first(context, agent)
    if cloning and config.anchor_weight and isinstance(agent.model.critic, QCritic):
        anchor(agent, config.anchor_weight, config.anchor_steps)
    return [*cloning, context.on_target(agent)]


BC = Method(
    name="bc",
    paper="Pomerleau 1989; as pre-training, Silver et al. 2016",
    knowledge=("demonstrations",),
    backbones=WITH_ACTORS,
    phases=bc,
    settings=BCSettings,
    summary="Fits the policy to demonstrated actions, then fine-tunes it on the target's reward.",
    differences=("T", "A", "μ0", "τ"),
    regime="zero-shot",
    deviations="A continuous policy's spread is set, not fitted, since a teacher without noise "
    "would leave none to explore with. Beside a Q critic the cloning loss stays on and fades, "
    "unless `anchor_weight=0`.",
    showcase=drifting(
        off={"cloning_updates": 0}, trials=[{"cloning_updates": 500, "clone_spread": 0.3}]
    ),
)
