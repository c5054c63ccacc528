"""A student that learns in the sources, apart from the agent that it then starts."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import Field
from scipy.special import softmax
from torch import Tensor, nn

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.distributions import Categorical
from agents.core.layers import Net
from agents.core.models import ActorCritic, Model, QCritic, QNetwork
from agents.core.stack import Stack
from agents.methods.constants import checkpoint_fixed_entries, first_layers, release_constants
from agents.methods.method import Context
from agents.methods.policy._warm_start import WarmStartSettings
from agents.methods.teacher import action_gap, advice
from tlenvs import Bundle, knowledge

DEEP = ("dqn", "soft_q", "a2c", "ppo", "trpo", "ddpg", "td3", "sac")
BATCH = 128


class StudentSettings(WarmStartSettings):
    distill_steps: int = Field(20_000, gt=0, description="Steps taken in each source")
    distill_updates: int = Field(4000, ge=0, description="Updates spent on distilling; 0 skips it")
    distill_rate: float = Field(5e-3, gt=0, description="Adam's first step size while distilling")
    anchor_weight: float = Field(
        3.0, ge=0, description="First weight of the pull to the student, on backbones with a Q"
    )


def twin(stack: Stack, model: Any, sharing: Iterable[nn.Module] = ()) -> Any:
    """A copy that no optimiser trains yet. It holds the modules in `sharing` themselves."""
    made: dict[int, Any] = {id(p): nn.Parameter(p.detach().clone()) for p in model.parameters()}
    return copy.deepcopy(model, made | {id(same): same for same in (stack, *sharing)})


def policy_part(model: Any) -> Any:
    """The module that holds all of the policy's weights."""
    return model.actor if isinstance(model, ActorCritic) else model.net


def policy_net(model: Any) -> Net:
    return model.actor.net if isinstance(model, ActorCritic) else model.net


def policy_of(model: Any, features: Tensor) -> Any:
    """The action distribution. A Q-network's outputs serve as logits."""
    if isinstance(model, ActorCritic):
        return model.actor(features)
    return Categorical(model.q(features))


def anchor(context: Context, agent: Agent, student: Model) -> None:
    """Pull a policy that follows a Q towards the student, less and less.

    The student has learned no values, and a young Q would undo it.
    """
    model: Any = agent.model
    weight, clock = context.config.anchor_weight, context.stack.clock

    def other_action(batch: Batch) -> Tensor:
        with torch.no_grad():
            wanted = student.exploit(batch.obs)
        units = map(model.actor.range.to_unit, (batch.policy.mode(), wanted))
        return clock.linear(weight, 0.0) * action_gap(*units)

    def other_choice(batch: Batch) -> Tensor:
        with torch.no_grad():
            wanted = policy_of(student, student.encode(batch.obs)).logits.softmax(-1)
        ours = Categorical(batch.q / (model.temperature or 1.0))
        return clock.linear(weight, 0.0) * ours.cross_entropy(wanted)

    if weight and isinstance(model, QNetwork):
        agent.student, agent.steps["critic"].terms["anchor"] = student, other_choice
    elif weight and isinstance(model.critic, QCritic):
        agent.student, agent.steps["actor"].terms["anchor"] = student, other_action


def tempered_advice(
    teacher: Bundle, temperature: float, generators: list[np.random.Generator], obs: Any
) -> np.ndarray:
    """softmax(Q/τ) of a teacher that is greedy on its Q (Rusu et al. 2016); else plain `advice`."""
    greedy = isinstance(teacher.original.policy, knowledge.GreedyPolicy)
    if greedy and teacher.has("q") and hasattr(teacher.q, "all"):
        return softmax(teacher.q.all(obs) / temperature, -1)
    return advice(teacher, obs, generators)


def succeeded_by(
    context: Context, agent: Agent, student: Model, *, with_head: bool = True, power: float = 1.0
) -> Phase:
    """The target phase, in which the agent starts as the student.

    A discrete policy's probabilities are raised to `power` on the way.
    """
    encoder = agent.model.encoder
    encoder.normalizes, encoder.clip = student.encoder.normalizes, student.encoder.clip
    checkpoint_fixed_entries(encoder)
    agent.bends_values = with_head and isinstance(agent.model, QNetwork)  # They start as logits.
    begin = partial(_hand_over, agent, student, with_head, power)
    return replace(context.on_target(agent), begin=begin)


@torch.no_grad()
def _hand_over(agent: Agent, student: Model, with_head: bool, power: float) -> None:
    model, encoder = agent.model, agent.model.encoder
    head = policy_net(model).layers[-1]
    fresh = copy.deepcopy(head.state_dict())
    learned = {k: v for k, v in student.state_dict().items() if k != "log_temperature"}
    model.load_state_dict(learned, strict=False)
    if not with_head:
        head.load_state_dict(fresh)
    elif agent.stack.actions.discrete:
        for weights in head.parameters():
            weights.mul_(power * (getattr(model, "temperature", 0.0) or 1.0))
    encoder.fixed.copy_(student.encoder.fixed)
    release_constants(encoder, first_layers(model, student))
    if follow := agent.steps.get("targets"):
        follow.catch_up()
