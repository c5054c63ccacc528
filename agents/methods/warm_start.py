"""Let reinforcement learning begin from a skilled actor without undoing it."""

import math
from typing import Any

from torch import Tensor

from agents.core.agent import Agent
from agents.core.batch import Batch
from agents.core.layers import assign
from agents.core.learners import Update

# A fresh temperature would trade the actor's skill for entropy before it had time to fall.
LOW_TEMPERATURE = 0.05


def warm_start(agent: Agent, critic_warmup: int, temperature: float = LOW_TEMPERATURE) -> None:
    """No random actions, and an actor that waits for the critic to learn the target's returns."""
    model: Any = agent.model
    agent.random_steps = 0
    if hasattr(model, "log_temperature"):
        assign(model.log_temperature, math.log(temperature))
    if "actor" not in agent.steps:
        return
    learner, actor_step = agent.learners["backbone"], agent.steps["actor"]
    assert isinstance(learner, Update)
    updates = math.ceil(critic_warmup / learner.every) * learner.repeats
    if "critic" in agent.steps:
        actor_step.start = updates
    else:
        actor_step.optimizer.freeze(model.actor.parameters(), updates)


def anchor_strength(agent: Agent, batch: Batch, weight: float, steps: int) -> Tensor:
    """A weight in units of 1 + |Q|, so that it keeps pace with Q's slope, and 0 after `steps`."""
    fading = agent.stack.clock.linear(weight, 0.0, steps / agent.stack.steps)
    return fading * (1 + batch.wanted.abs().mean(1, keepdim=True))
