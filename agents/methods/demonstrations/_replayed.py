"""Demonstrations that lie in the replay buffer beside the agent's own steps, with their rewards."""

from typing import Any

import torch
from pydantic import Field

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.learners import Update
from agents.core.returns import n_step
from agents.methods.demos import (
    DemonstrationSettings,
    demonstration_fields,
    demonstrations,
)
from agents.methods.method import Context
from tlenvs import Bundle, Pair
from tlenvs.knowledge import Demonstrations

_NORMALIZED_ON = 10_000
_CONSTANT = 2e-3  # An entry whose deviation is below this has not varied.


class RewardedSettings(DemonstrationSettings):
    source_rewards: bool = Field(
        False, description="Accept the source's rewards where the target's cannot be worked out"
    )


def needs_rewards(pair: Pair, teachers: tuple[Bundle, ...], backbone: str) -> str | None:
    held: Any = teachers[0].original.parts.get("demonstrations")
    if held is not None and held.rewards is None and teachers[0].demonstrations.rewards is None:
        return "it learns from the demonstrations' rewards, and these have none"
    return None


def replay_demonstrations(
    context: Context, agent: Agent, per_batch: int | None = None
) -> Demonstrations:
    """Put the demonstrations in the agent's replay for good, and start its normaliser on them."""
    if per_batch is not None and context.settings.priority_exponent:
        raise ValueError(
            "demonstrations cannot both have a fixed share of each batch and be drawn by priority; "
            "set priority_exponent=0, or use dqfd or ddpgfd"
        )
    demos = demonstrations(context)
    if demos.rewards is None or (demos.source_rewards and not context.config.source_rewards):
        raise ValueError(
            f"what {context.pair.target.id} would pay for the demonstrated steps cannot be worked "
            "out; pass source_rewards=True to learn from the rewards that they were recorded with, "
            "or use a method that needs none, such as bc, value_pretrain or jsrl"
        )
    fields = demonstration_fields(context, agent.model, demos)
    replay: Any = agent.data
    replay.keep(fields, per_batch)
    encoder, stack = agent.model.encoder, context.stack
    if encoder.normalizes:
        some = stack.tensor(fields["obs"][:: 1 + len(demos) // _NORMALIZED_ON])
        encoder.observe(some.expand(stack.size, -1, -1))
        # What is constant in the demonstrations may vary in the target, and must not be magnified.
        encoder.std.copy_(torch.where(encoder.std < _CONSTANT, 1.0, encoder.std))
    return demos


def share_of_batch(context: Context, share: float) -> int:
    return max(1, round(share * context.settings.batch_size))


def prioritized(context: Context, exponent: float, **changes: Any) -> Agent:
    """The backbone on prioritised replay, with a 1-step loss and one over `lookahead` steps."""
    config = context.config
    if context.settings.hindsight_goals:
        raise ValueError(
            "hindsight does not go with priorities and n-step returns; set hindsight_goals=0, "
            "or use qfilter or rlpd"
        )
    exponent = context.settings.priority_exponent or exponent
    agent = context.backbone(n_step=config.lookahead, priority_exponent=exponent, **changes)
    replay: Any = agent.data
    critic, model = agent.steps["critic"], agent.model

    def sample() -> Batch:
        windows = agent.relabel(replay.sample())
        near = n_step(windows.map(lambda field: field[:, :, :1]), agent.gamma)
        far = model.with_features(n_step(windows, agent.gamma))
        return model.with_features(near).replace(far=far)

    agent.learners["backbone"].sample = sample  # type: ignore[assignment]
    critic.terms["n_step"] = lambda batch: (
        config.lookahead_weight * critic.misfit(batch, critic.wanted(batch.far))
    )
    for step in agent.steps.values():
        if hasattr(step, "optimizer"):
            step.optimizer.weight_decay = config.weight_decay
    return agent


def pretrained(context: Context, agent: Agent, pretrain_updates: int) -> list[Phase]:
    """The agent's own updates on the demonstrations alone, if any, and then the target."""
    stack, target = context.stack, context.on_target(agent)
    if not pretrain_updates:
        return [target]
    online: Any = agent.learners["backbone"]
    offline = Agent(stack, agent.model, agent.behaviour, agent.data, agent.envs, agent.gamma)
    offline.learners["backbone"] = Update(stack, online.sample, online.steps, every=1)
    return [Phase("pre-training", offline, pretrain_updates, None), target]
