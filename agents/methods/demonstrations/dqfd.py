"""Deep Q-learning from demonstrations: pre-train on them, then keep them in prioritised replay."""

from typing import Any

from pydantic import Field
from torch import Tensor

from agents.backbones.settings import EpsilonSettings
from agents.core.agent import Phase
from agents.core.batch import Batch
from agents.methods.demonstrations._replay_stages import on_lock
from agents.methods.demonstrations._replayed import (
    RewardedSettings,
    needs_rewards,
    pretrained,
    prioritized,
    replay_demonstrations,
)
from agents.methods.method import Context, Method

_PRIORITY_EXPONENT = 0.4
_FIRST_CORRECTION = 0.6
_LEAST_PRIORITY = 1e-3


class DQfDSettings(RewardedSettings):
    pretrain_updates: int = Field(2000, ge=0, description="On the demonstrations alone")
    margin: float = Field(0.8, ge=0, description="By which a demonstrated action should lead")
    margin_weight: float = Field(1.0, ge=0, description="Of the margin loss")
    lookahead: int = Field(10, gt=0, le=100, description="Rewards in the second TD loss")
    lookahead_weight: float = Field(1.0, ge=0, description="Of that loss")
    weight_decay: float = Field(1e-5, ge=0, description="L2 regularisation")
    priority_bonus: float = Field(1.0, gt=0, description="Added to a demonstration's priority")


def margin_loss(q: Tensor, action: Tensor, margin: float) -> Tensor:
    """max_a [Q(s, a) + margin · 1(a ≠ a_E)] − Q(s, a_E) (Hester et al. 2018)."""
    taken = q.gather(-1, action.long())
    return ((q + margin).scatter(-1, action.long(), taken) - taken).amax(-1)


def _without_warm_up(context: Context) -> dict[str, Any]:
    """The changes to the backbone under which a pre-trained policy acts from the first step."""
    if isinstance(context.settings, EpsilonSettings):
        return {"learning_starts": 0, "epsilon_start": context.settings.epsilon_end}
    return {"learning_starts": 0}


def dqfd(context: Context) -> list[Phase]:
    config = context.config
    agent = prioritized(context, _PRIORITY_EXPONENT, **_without_warm_up(context))
    replay_demonstrations(context, agent)
    replay: Any = agent.data
    replay.correction = _FIRST_CORRECTION

    def supervised(batch: Batch) -> Tensor:
        loss = margin_loss(batch.q, batch.action, config.margin)
        return config.margin_weight * batch.lasting * loss

    def reprioritize(batch: Batch) -> None:
        offset = _LEAST_PRIORITY + (config.priority_bonus - _LEAST_PRIORITY) * batch.lasting
        replay.reprioritize(batch.row, batch.error.abs() + offset)

    agent.bends_values = bool(config.margin and config.margin_weight)
    agent.steps["critic"].terms["margin"] = supervised
    agent.steps["priorities"].effect = reprioritize
    return pretrained(context, agent, config.pretrain_updates)


DQFD = Method(
    name="dqfd",
    paper="Hester et al. 2018",
    knowledge=("demonstrations",),
    backbones=("dqn", "soft_q"),
    phases=dqfd,
    settings=DQfDSettings,
    requires=needs_rewards,
    summary="Pre-trains on demonstrations with TD and margin losses, and keeps them in replay.",
    differences=("T", "μ0", "τ"),
    deviations="2,000 pre-training updates, not 750,000. The network, target period and final ε "
    "are the backbone's: no dueling head. TD losses are Huber's, and rewards are not compressed.",
    cost="The second TD target takes two more passes beside DQN's five, and each update "
    "draws and rewrites priorities.",
    showcase=on_lock(
        {"pretrain_updates": 500},
        off={"margin_weight": 0},
        note="The margin adds no clear gain: actions that were never shown keep values near zero, "
        "so pre-training on the TD losses is enough here.",
    ),
)
