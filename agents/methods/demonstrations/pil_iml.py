"""PIL-IML: improve on a logged contextual bandit, without knowing its action probabilities."""

from collections.abc import Sequence
from typing import Any

from gymnasium.spaces import Discrete
from pydantic import Field
from torch import Tensor

from agents.core.agent import Phase
from agents.core.batch import Batch
from agents.core.dataset import Dataset
from agents.core.learners import Descent
from agents.core.optimizer import Adam
from agents.methods.demonstrations._clone import offline_phase
from agents.methods.demonstrations._iteration import rewarded_demonstrations
from agents.methods.demonstrations._replayed import (
    RewardedSettings,
    needs_rewards,
)
from agents.methods.demonstrations._standardized import settled_fields
from agents.methods.method import Context, Method
from agents.methods.showcase import Showcase
from tlenvs import Bundle, Pair

_LOGGED_ROUNDS = 2000
_BATCH = 128


class PilImlSettings(RewardedSettings):
    demonstration_noise: float = Field(0.5, ge=0, le=1, description="Random share of a recording")
    improvement_weight: float = Field(1.0, ge=0, description="Of PIL; 0 leaves imitation alone")
    imitation_weight: float = Field(0.01, ge=0, description="ε: of IML, in reward")
    offline_updates: int = Field(500, gt=0, description="Updates on the log")
    offline_rate: float = Field(3e-3, gt=0, description="Adam's step size, which falls to zero")

    def recorded(self) -> tuple[int, float]:
        return self.demonstrations or _LOGGED_ROUNDS, self.demonstration_noise


def pil_iml(context: Context) -> list[Phase]:
    agent, config = context.backbone(), context.config
    log: Any = rewarded_demonstrations(context, "bc")
    if log.lengths.max() > 1:
        raise ValueError(
            "pil_iml is for bandits, and the logged episodes have several steps; use iql"
        )
    if log.rewards.min() < 0:
        raise ValueError(
            f"pil_iml's bound needs rewards of 0 or more, and the log has {log.rewards.min():g}; "
            "add a constant to the reward, or use iql"
        )
    model: Any = agent.model
    agent.demos = Dataset(context.stack, _BATCH, settled_fields(context, model, model.encoder))

    def surprise(batch: Batch) -> Batch:
        return batch.replace(surprise=-model.actor(model.encode(batch.obs)).log_prob(batch.action))

    def improvement(batch: Batch) -> Tensor:
        return config.improvement_weight * batch.reward * batch.surprise

    terms = {"pil": improvement, "iml": lambda batch: config.imitation_weight * batch.surprise}
    adam = Adam(agent.steps["actor"].trained, config.offline_rate, anneal_on=context.stack.clock)
    steps: Any = {"actor": Descent(context.stack, adam, surprise, terms)}
    offline = offline_phase("log", agent, agent.demos.sample, steps, config.offline_updates)
    return [offline, context.on_target(agent)]


def _objection(pair: Pair, teachers: Sequence[Bundle], backbone: str) -> str | None:
    if not isinstance(pair.target.action_space, Discrete):
        return "it chooses among Discrete arms; use iql"
    with pair.target.make() as env:
        env.reset(seed=0)
        ended = any(env.step(pair.target.action_space.start)[2:4])
    if not ended:
        return "it is for bandits, whose episodes are one step; use iql"
    return needs_rewards(pair, tuple(teachers), backbone)


PIL_IML = Method(
    name="pil_iml",
    paper="Ma, Wang and Narayanaswamy 2019",
    summary="Maximises mean (r + ε) log π(a|s) over a bandit's log, then trains on.",
    knowledge=("demonstrations",),
    backbones=("ppo", "a2c", "trpo"),
    phases=pil_iml,
    settings=PilImlSettings,
    differences=("R", "μ0"),
    regime="zero-shot",
    requires=_objection,
    deviations="Only the form that needs no logged probabilities, since bundles hold none; it "
    "follows the paper's abstract.",
    showcase=Showcase(
        "TLBandit-v0",
        "ppo",
        2000,
        off={"improvement_weight": 0},
        settings={"hidden": [32, 32], "demonstration_noise": 0.9},
        grid={"learning_rate": [3e-3, 1e-2, 3e-2], "rollout": [8, 25, 50]},
        trials=[{"learning_rate": rate, "rollout": 25} for rate in (1e-3, 3e-3)],
        episodes=200,
        note="The log is nine tenths random. The frozen teacher is the optimal policy behind it. "
        "The second try only renamed a setting.",
    ),
)
