"""Kickstarting: the backbone's own loss, plus a fading pull towards the teacher's actions."""

from pydantic import Field
from torch import Tensor

from agents.backbones.settings import Settings
from agents.core.agent import Annotation, Phase
from agents.core.batch import Batch
from agents.methods.method import Context, Method
from agents.methods.teacher import advice, advice_width


class KickstartSettings(Settings):
    teacher_weight: float = Field(1.0, ge=0, description="λ at the start")
    teacher_until: float = Field(0.5, gt=0, description="Share of the run over which λ falls to 0")


def kickstart(context: Context) -> list[Phase]:
    agent, stack, config = context.backbone(), context.stack, context.config
    generators = stack.streams("teacher")
    agent.annotations["advice"] = Annotation(
        advice_width(stack), lambda step: advice(context.knowledge, step.obs, generators)
    )

    def distillation(batch: Batch) -> Tensor:
        """λ·H(teacher, student) on the student's own states (Schmitt et al. 2018)."""
        weight = stack.clock.linear(config.teacher_weight, 0.0, config.teacher_until)
        return weight * batch.policy.cross_entropy(batch.advice)

    agent.steps["actor"].terms["kickstart"] = distillation
    return [context.on_target(agent)]


KICKSTART = Method(
    name="kickstart",
    paper="Schmitt et al. 2018",
    knowledge=("policy",),
    backbones=("sac", "ppo", "a2c", "trpo"),
    phases=kickstart,
    settings=KickstartSettings,
    deviations="λ falls linearly, without population-based training. For continuous actions the "
    "cross-entropy is estimated from four teacher actions per state.",
)
