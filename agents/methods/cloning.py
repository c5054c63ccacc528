"""Teach a model what could not be copied into it, by regression on source episodes."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from agents.backbones.least_squares import regress
from agents.backbones.linear import LinearModel
from agents.backbones.settings import Settings
from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.dataset import Dataset
from agents.core.encoder import LEAST_STD, Encoder
from agents.core.layers import assign, to_numpy
from agents.core.learners import Descent, Effect, Objective, Step, Term, Update
from agents.core.models import ActorCritic, QCritic, ValueCritic
from agents.core.optimizer import Adam
from agents.core.randomness import stream
from agents.methods.constants import first_layers
from agents.methods.method import Context
from agents.methods.teacher import advice, cross_entropy
from tlenvs import Bundle

_BATCH = 256
_LEARNING_RATE = 3e-3
_TYPICAL_SCALED_VALUE = 3.0
_RIDGE = 1e-2


class CloningSettings(Settings):
    cloning_steps: int = Field(20_000, gt=0, description="Source steps to clone on, if need be")
    cloning_updates: int = Field(4000, gt=0, description="Updates spent on cloning")


def cloning_phase(context: Context, agent: Agent, copied: set[str]) -> list[Phase]:
    """An offline phase that fits whichever of "policy" and "values" is not `copied`, if any."""
    stack, model, config = context.stack, agent.model, context.config
    fit_values = "values" not in copied and context.knowledge.has("value")
    if "policy" in copied and not fit_values:
        return []
    losses: dict[nn.Module, Term] = {}
    dataset = Dataset(stack, _BATCH, partial(_lessons, context, agent, losses, fit_values))
    student = Agent(stack, model, agent.behaviour, dataset, agent.envs, agent.gamma)
    phase = partial(Phase, "cloning", student, task=None, source_steps=config.cloning_steps)
    if isinstance(model, LinearModel):
        return [phase(steps=1)]  # Its weights are solved for as the lessons are made.

    if not isinstance(model, ActorCritic):
        losses[model] = lambda batch: (model.q(batch.features) - batch.value).square().mean(-1)  # type: ignore[operator]
    else:
        if "policy" not in copied:
            losses[model.actor] = lambda b: cross_entropy(model.actor(b.features), b.advice)
        if fit_values:
            losses[model.critic] = partial(_critic_loss, model)
            if isinstance(model.critic, ValueCritic):
                model.critic.adapts = False
    steps: dict[str, Step] = {}
    for name, step in agent.steps.items():
        trained = set(step.trained) if isinstance(step, Objective) else set()
        own = {type(n).__name__: loss for n, loss in losses.items() if trained & {*n.parameters()}}
        if own:
            adam = Adam(step.trained, _LEARNING_RATE, anneal_on=stack.clock)
            steps[name] = Descent(stack, adam, None, own)
    if follow := agent.steps.get("targets"):
        steps["targets"] = Effect(lambda _: follow.catch_up(), every=config.cloning_updates)

    def sample() -> Batch:
        batch = dataset.sample()
        return batch.replace(features=model.encode(batch.obs))

    student.learners["backbone"] = Update(stack, sample, steps, every=1)
    return [phase(steps=config.cloning_updates)]


def source_rollouts(
    teacher: Bundle, steps: int, rng: np.random.Generator
) -> tuple[Any, np.ndarray]:
    """The observations and actions of the teacher's noisy source episodes, seen as the target's."""
    mapping = teacher.mapping_from_original
    episodes = teacher.original.record(
        mapping.source, steps=steps, seed=int(rng.integers(2**31)), noise=0.1, cache=False
    )
    return mapping.obs_to_target(episodes.observations), mapping.action_to_target(episodes.actions)


def _lessons(
    context: Context, agent: Agent, cloned: Iterable[nn.Module], fit_values: bool, seed: int
) -> dict[str, np.ndarray]:
    """One seed's source states, seen as the target's, with the teacher's answers.

    The normaliser, the critic's scale and a tile coding's weights are fitted to them on the way.
    """
    teacher, model, stack = context.knowledge, agent.model, context.stack
    rng, index = stream(seed, "cloning"), stack.seeds.index(seed)
    obs, actions = source_rollouts(teacher, context.config.cloning_steps, rng)
    lessons = {"obs": model.perceive(obs)}
    model.encoder.settle(index, lessons["obs"])
    if cloned and model.encoder.can_normalize:
        lessons["obs"] = _without_constants(model.encoder, cloned, index, lessons["obs"])
    if not isinstance(model, ActorCritic):
        lessons["value"] = values = teacher.q.all(obs)  # type: ignore[attr-defined]
        if isinstance(model, LinearModel):
            assign(model.weights[index], regress(lessons["obs"], values, model.features, _RIDGE))
        return lessons
    lessons["advice"] = advice(teacher, obs, [rng])
    if fit_values and isinstance(model.critic, QCritic):
        lessons["action"] = actions.reshape(len(actions), -1)
        lessons["value"] = teacher.q(obs, actions) if teacher.has("q") else teacher.value(obs)
    elif fit_values:
        lessons["value"] = values = teacher.value(obs)
        size = np.sqrt(np.mean(values**2)) / _TYPICAL_SCALED_VALUE
        assign(model.critic.scale[index], size or 1.0)  # type: ignore[index]
    return lessons


def _without_constants(
    encoder: Encoder, cloned: Iterable[nn.Module], seed: int, rows: np.ndarray
) -> np.ndarray:
    """Zero the weights on entries that never vary, and give rows that leave those weights at zero.

    Such weights would stay random or serve as a bias, and in the target the entries may move.
    """
    mean, std = to_numpy(encoder.mean[seed, 0]), to_numpy(encoder.std[seed, 0])
    constant = rows.std(0, dtype=float) <= LEAST_STD * std
    for layer in first_layers(*cloned):
        layer.weight.detach()[seed, :, np.flatnonzero(constant).tolist()] = 0
    return np.where(constant, mean, rows)


def _critic_loss(model: ActorCritic, batch: Batch) -> Tensor:
    critic = model.critic
    if isinstance(critic, QCritic):
        return (critic(batch.features, batch.action) - batch.value[:, None]).square().sum(1)
    return (critic(batch.features) - batch.value / critic.scale[:, None]).square()
