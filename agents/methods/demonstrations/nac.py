"""Normalised actor-critic: one soft actor-critic gradient, on demonstrations and then online."""

from pydantic import Field
from torch import Tensor

from agents.backbones.dqn import soft_maximum
from agents.core.agent import Phase
from agents.core.batch import Batch
from agents.core.distributions import Categorical
from agents.methods.demonstrations._replayed import (
    RewardedSettings,
    needs_rewards,
    pretrained,
    replay_demonstrations,
)
from agents.methods.method import Context, Method
from agents.methods.showcase import Showcase


class NACSettings(RewardedSettings):
    pretrain_updates: int = Field(2000, gt=0, description="On the demonstrations alone")
    normalized: bool = Field(True, description="False keeps soft Q-learning's own loss")


def actor_loss(batch: Batch, temperature: float) -> Tensor:
    """Its gradient is (∇Q − ∇V)(Q − Q̂) (Gao et al. 2018)."""
    return (batch.taken - soft_maximum(batch.q, temperature)) * batch.error


def value_loss(batch: Batch, temperature: float) -> Tensor:
    """½(V − V̂)², with V̂ = Q̂ + αH(π) at the recorded action."""
    entropy = Categorical(batch.q.detach() / temperature).entropy()
    return 0.5 * (soft_maximum(batch.q, temperature) - batch.wanted - temperature * entropy) ** 2


def nac(context: Context) -> list[Phase]:
    config, alpha = context.config, context.settings.temperature
    agent = context.backbone(n_step=1)
    # The pre-trained policy acts at once. Updates still wait: a few steps alone would undo it.
    agent.random_steps = 0
    replay_demonstrations(context, agent, per_batch=0)
    if config.normalized:
        agent.steps["critic"].terms = {
            "policy": lambda batch: actor_loss(batch, alpha),
            "value": lambda batch: value_loss(batch, alpha),
        }
    return pretrained(context, agent, config.pretrain_updates)


NAC = Method(
    name="nac",
    paper="Gao et al. 2018",
    knowledge=("demonstrations",),
    backbones=("soft_q",),
    phases=nac,
    settings=NACSettings,
    requires=needs_rewards,
    summary="Soft Q-learning whose gradient also lowers the actions that the data do not show.",
    differences=("T", "R", "μ0"),
    deviations="V̂ is estimated from the recorded action, without importance weights, and from one "
    "step whatever `n_step` is. The gradient was not checked against the paper's equations.",
    showcase=Showcase(
        "TLCartPole-gravity-v0",
        "soft_q",
        2000,
        off={"normalized": False},
        env={"level": "easy"},
        settings={
            "hidden": [32, 32],
            "batch_size": 64,
            "pretrain_updates": 4000,
            "demonstrations": 100,
            "demonstration_noise": 0.6,
        },
        grid={
            "learning_rate": [0.012, 0.036, 0.1, 0.3],
            "temperature": [0.03, 0.3, 1.0, 3.0],
            "n_step": [10],
        },
        trials=[
            {"learning_rate": rate, "temperature": temperature}
            for rate in (0.008, 0.02)
            for temperature in (0.3, 1.0)
        ],
        note="The gain is a head start: the return dips once it goes online. With a quarter of the "
        "pre-training and ten episodes, the gain over scratch was not clear.",
    ),
)
