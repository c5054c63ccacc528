"""Fine-tuning: start as the teacher, and keep training."""

import math
from typing import Any

from pydantic import Field

from agents.backbones import BACKBONES
from agents.backbones.settings import EpsilonSettings
from agents.core.agent import Agent, Phase
from agents.core.layers import assign
from agents.core.learners import Update
from agents.methods.cloning import CloningSettings, cloning_phase
from agents.methods.copying import copy_teacher, teacher_shape
from agents.methods.method import Context, Method

# A fresh temperature would trade the teacher's skill for entropy before it had time to fall.
_UNKNOWN_TEMPERATURE = 0.05


class FinetuneSettings(CloningSettings):
    critic_warmup: int = Field(2000, ge=0, description="Steps of learning before the actor moves")


def finetune(context: Context) -> list[Phase]:
    # An ε that starts at 1 would be random warm-up by another name.
    explores = isinstance(context.settings, EpsilonSettings)
    changes = {"epsilon_start": context.settings.epsilon_end} if explores else {}
    agent, teacher = context.backbone(**changes), context.knowledge
    model = agent.model
    agent.random_steps = 0
    if hasattr(model, "log_temperature"):
        temperature = teacher.original.provenance.get("temperature", _UNKNOWN_TEMPERATURE)
        assign(model.log_temperature, math.log(temperature))  # type: ignore[arg-type]
    if "actor" in agent.steps:
        _hold_actor(agent, context.config.critic_warmup)
    copied = copy_teacher(context, model)
    if follow := agent.steps.get("targets"):
        follow.catch_up()
    return [*cloning_phase(context, agent, copied), context.on_target(agent)]


def _hold_actor(agent: Agent, steps: int) -> None:
    """Let the critic learn the target's returns before the actor follows it."""
    learner, actor_step = agent.learners["backbone"], agent.steps["actor"]
    assert isinstance(learner, Update)
    updates = math.ceil(steps / learner.every) * learner.repeats
    if "critic" in agent.steps:
        actor_step.start = updates
    else:
        actor: Any = agent.model.actor
        actor_step.optimizer.freeze(actor.parameters(), updates)


FINETUNE = Method(
    name="finetune",
    paper="The usual baseline; see Taylor and Stone 2009",
    knowledge=("policy",),
    backbones=tuple(BACKBONES),
    phases=finetune,
    settings=FinetuneSettings,
    deviations="Networks that cannot be copied exactly are first cloned on source episodes.",
    backbone_defaults=teacher_shape,
    # Those for discrete actions alone have no actor, and act on their Q-values.
    further_knowledge={name: ("q",) for name, b in BACKBONES.items() if b.actions == "discrete"},
)
