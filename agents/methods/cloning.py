"""Teach a model what could not be copied into it, by regression on source episodes."""

from typing import Any

import numpy as np
from pydantic import Field
from torch import Tensor

from agents.backbones.settings import Settings
from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.dataset import Dataset
from agents.core.distributions import Deterministic
from agents.core.layers import assign
from agents.core.learners import Descent, Effect, Objective, Step, Term, Update
from agents.core.models import ActorCritic, QCritic, ValueCritic
from agents.core.optimizer import Adam
from agents.core.randomness import stream
from agents.methods.method import Context
from agents.methods.teacher import advice

_BATCH = 256
_LEARNING_RATE = 3e-3
_TYPICAL_SCALED_VALUE = 3.0


class CloningSettings(Settings):
    cloning_steps: int = Field(20_000, gt=0, description="Source steps to clone on, if need be")
    cloning_updates: int = Field(4000, gt=0, description="Updates spent on cloning")


def cloning_phase(context: Context, agent: Agent, copied: set[str]) -> list[Phase]:
    """An offline phase that fits whichever of "policy" and "values" is not `copied`, if any."""
    stack, model, config = context.stack, agent.model, context.config
    terms: dict[str, Term] = {}
    if isinstance(model, ActorCritic):
        if "policy" not in copied:
            terms["policy"] = lambda batch: _imitation_loss(model, batch)
        if "values" not in copied and context.knowledge.has("value"):
            terms["values"] = lambda batch: _critic_loss(model, batch)
            if isinstance(model.critic, ValueCritic):
                model.critic.adapts = False
    elif "values" not in copied:
        terms["values"] = lambda batch: (model.q(batch.features) - batch.value).square().mean(-1)  # type: ignore[operator]
    if not terms:
        return []

    def make(seed: int) -> dict[str, np.ndarray]:
        return _lessons(context, agent, seed, fit_values="values" in terms)

    dataset = Dataset(stack, _BATCH, make)
    steps: dict[str, Step] = {}
    for name, step in agent.steps.items():
        if isinstance(step, Objective):
            adam = Adam(step.trained, _LEARNING_RATE, anneal_on=stack.clock)
            steps[name] = Descent(stack, adam, None, terms)
    if follow := agent.steps.get("targets"):
        steps["targets"] = Effect(lambda _: follow.catch_up(), every=config.cloning_updates)

    def sample() -> Batch:
        batch = dataset.sample()
        return batch.replace(features=model.encode(batch.obs))

    student = Agent(stack, model, agent.behaviour, dataset, agent.envs, agent.gamma)
    student.learners["backbone"] = Update(stack, sample, steps, every=1)
    cost = config.cloning_steps
    return [Phase("cloning", student, config.cloning_updates, None, source_steps=cost)]


def _lessons(context: Context, agent: Agent, seed: int, fit_values: bool) -> dict[str, np.ndarray]:
    """One seed's source states, seen as the target's, with the teacher's answers.

    The normaliser and the critic's scale are fitted to them on the way.
    """
    teacher, model, stack = context.knowledge, agent.model, context.stack
    rng, index = stream(seed, "cloning"), stack.seeds.index(seed)
    episodes = teacher.original.record(
        context.pair.source,
        steps=context.config.cloning_steps,
        seed=int(rng.integers(2**31)),
        noise=0.1,
        cache=False,
    )
    obs = context.pair.mapping.obs_to_target(episodes.observations)
    lessons = {"obs": model.perceive(obs)}
    model.encoder.settle(index, lessons["obs"])
    if not isinstance(model, ActorCritic):
        return lessons | {"value": teacher.q.all(obs)}  # type: ignore[attr-defined]
    lessons["advice"] = advice(teacher, obs, [rng])
    if fit_values and isinstance(model.critic, QCritic):
        actions = context.pair.mapping.action_to_target(episodes.actions)
        lessons["action"] = actions.reshape(len(actions), -1)
        lessons["value"] = teacher.q(obs, actions) if teacher.has("q") else teacher.value(obs)
    elif fit_values:
        lessons["value"] = values = teacher.value(obs)
        size = np.sqrt(np.mean(values**2)) / _TYPICAL_SCALED_VALUE
        assign(model.critic.scale[index], size or 1.0)  # type: ignore[index]
    return lessons


def _imitation_loss(model: ActorCritic, batch: Batch) -> Tensor:
    policy: Any = model.actor(batch.features)
    if not isinstance(policy, Deterministic):
        return policy.cross_entropy(batch.advice)
    wanted = batch.advice.unflatten(-1, (-1, policy.unit.shape[-1])).mean(-2)
    return (policy.unit - policy.range.to_unit(wanted)).square().sum(-1)


def _critic_loss(model: ActorCritic, batch: Batch) -> Tensor:
    critic = model.critic
    if isinstance(critic, QCritic):
        return (critic(batch.features, batch.action) - batch.value[:, None]).square().sum(1)
    return (critic(batch.features) - batch.value / critic.scale[:, None]).square()
