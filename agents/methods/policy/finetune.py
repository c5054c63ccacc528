"""Fine-tuning: start as the teacher, and keep training."""

from pydantic import Field
from torch import Tensor

from agents.backbones import BACKBONES
from agents.core.agent import Agent, Annotation, Phase
from agents.core.batch import Batch
from agents.core.hindsight import HindsightReplay
from agents.core.models import QCritic
from agents.methods.cloning import CloningSettings, cloning_phase
from agents.methods.copying import copy_teacher, teacher_shape
from agents.methods.method import Context, Method
from agents.methods.policy._stages import acrobot_by_dqn
from agents.methods.policy._warm_start import WarmStartSettings, warm_backbone
from agents.methods.teacher import advice, advice_width, cross_entropy
from agents.methods.warm_start import anchor_strength


class FinetuneSettings(WarmStartSettings, CloningSettings):
    inherit: bool = Field(True, description="Start from the teacher's weights; False is a control")
    anchor_weight: float = Field(
        1.0, ge=0, description="Of the pull to a teacher without values, on sac, td3 and ddpg"
    )
    anchor_steps: int = Field(200_000, gt=0, description="Target steps over which it falls to 0")


def anchor(context: Context, agent: Agent) -> None:
    """Hold the actor near the teacher while a Q that starts from nothing would undo it."""
    stack, config, generators = context.stack, context.config, context.stack.streams("teacher")
    agent.annotations["advice"] = Annotation(
        advice_width(stack), lambda step: advice(context.knowledge, step.obs, generators)
    )

    def loss(batch: Batch) -> Tensor:
        strength = anchor_strength(agent, batch, config.anchor_weight, config.anchor_steps)
        return strength * cross_entropy(batch.policy, batch.advice)

    agent.steps["actor"].terms["anchor"] = loss


def finetune(context: Context) -> list[Phase]:
    agent = warm_backbone(context, context.knowledge)
    if not context.config.inherit:
        return [context.on_target(agent)]
    copied = copy_teacher(context, agent.model)
    if follow := agent.steps.get("targets"):
        follow.catch_up()
    climbs_q = isinstance(getattr(agent.model, "critic", None), QCritic)
    # Hindsight replaces the goal that the teacher was asked about.
    pulled = context.config.anchor_weight and not isinstance(agent.data, HindsightReplay)
    if climbs_q and pulled and not context.knowledge.has("value"):
        anchor(context, agent)
    return [*cloning_phase(context, agent, copied), context.on_target(agent)]


FINETUNE = Method(
    name="finetune",
    paper="The usual baseline; see Taylor and Stone 2009",
    summary="Starts as the teacher and keeps training.",
    knowledge=("policy",),
    backbones=tuple(BACKBONES),
    phases=finetune,
    settings=FinetuneSettings,
    differences=("S", "A", "R", "T", "μ0", "τ"),
    deviations="Networks that cannot be copied exactly are first cloned on source episodes. "
    "Where a Q must be learned from nothing, a fading pull holds the actor near the teacher.",
    backbone_defaults=teacher_shape,
    # Those for discrete actions alone have no actor, and act on their Q-values.
    further_knowledge={name: ("q",) for name, b in BACKBONES.items() if b.actions == "discrete"},
    showcase=acrobot_by_dqn(
        off={"inherit": False}, trials=[{"learning_rate": 3e-4}, {"learning_rate": 1e-3}]
    ),
)
