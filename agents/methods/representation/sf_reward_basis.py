"""The sources' own rewards as the features, so that the env need report none."""

from typing import Any

import torch
from torch import Tensor, nn

from agents.core.agent import Phase
from agents.core.batch import Batch
from agents.core.layers import Linear
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.representation._improvement import (
    Advised,
    TakingTurns,
    TurnSettings,
    improving,
)
from agents.methods.representation._library import Library, values
from agents.methods.representation._stages import OBJECTS, with_settings
from agents.methods.representation._successors import (
    all_sources,
    backbone_for,
    beginning,
    bootstrapped,
    fitting,
    kept_arrays,
    library_agent,
)
from agents.methods.representation._weights import LearnedFeatureSettings, target_weights
from agents.methods.showcase import Showcase
from tlenvs import Bundle, Pair


class RewardBasisSettings(LearnedFeatureSettings, TurnSettings):
    pass


class Basis(Library):
    """ψᵢ holds policy i's value under every base reward; policy i is greedy for reward i."""

    def __init__(self, context: Context, count: int) -> None:
        super().__init__(context.stack, context.settings, count, count)
        self.rewards = Library(context.stack, context.settings, 1, count)
        self.tastes = nn.Buffer(self.tastes + context.stack.tensor(torch.eye(count)))

    def readers(self) -> list[Linear]:
        return super().readers() + self.rewards.readers()

    def base_rewards(self, batch: Batch) -> Tensor:
        """φ: the reward that each source is predicted to pay for the step."""
        return self.rewards.psi_of(batch.features, batch.action[:, :, None]).squeeze(2)

    def preferences(self, features: Tensor) -> Tensor:
        return values(self.psi(features), self.tastes[:, None])


def _learn_basis(context: Context, basis: Basis) -> Phase:
    count = basis.shape[0]
    labels = context.stack.tensor(range(count))

    def paid(batch: Batch, head: Any) -> Tensor:
        """A step shows only the reward of its own source."""
        own = batch.task[..., None] == labels
        return torch.where(own, batch.reward[..., None], basis.base_rewards(batch))[:, :, None]

    steps = {"rewards": fitting(context, basis.rewards, paid, "rewards")["rewards"]}
    steps |= fitting(context, basis, bootstrapped(basis, basis.base_rewards))
    agent = library_agent(context, basis, steps, context.config.source_steps * count, count)
    agent.behaviour = TakingTurns(
        agent, context.config, lambda obs: basis.preferences(basis.encode(obs))
    )
    return all_sources(context, agent)


def sf_reward_basis(context: Context) -> list[Phase]:
    name = "sf_reward_basis"
    count = len(kept_arrays(context, name).get("tastes", context.teachers))
    basis = Basis(context, count)
    phases = [] if recall(context, name, basis) else [_learn_basis(context, basis)]
    agent = improving(context, backbone_for(context), Advised(context.stack, basis, ()))
    target_weights(context, agent, basis, basis, features=basis.base_rewards)
    keep(agent, name, basis)
    model: Any = agent.model

    def start() -> None:
        basis.weights.fill_(1 / count)
        basis.ignore_constants()
        model.start_own()
        if basis.is_table:  # It would unlearn the hopes of a wrong guess only cell by cell.
            model.own.weights.clamp_(max=0)

    return [*phases, beginning(context.on_target(agent), start)]


def _lone_source(pair: Pair, teachers: tuple[Bundle, ...], backbone: str) -> str | None:
    if len(set(pair.sources)) < 2:
        return "it needs two or more sources, of whose rewards the target's is a mix"
    return None


SF_REWARD_BASIS = Method(
    name="sf_reward_basis",
    paper="Barreto et al. 2018",
    knowledge=(),
    backbones=("q_learning", "sarsa", "dqn"),
    phases=sf_reward_basis,
    settings=RewardBasisSettings,
    summary="Learns every source policy's value under every source's reward, regresses the new "
    "reward on those rewards, and acts on the best of them and the backbone.",
    deviations="In the sources the policies take turns in every task, so that each reward is seen "
    "on each one's path, and learn from single steps. Rewards are predicted from the observation "
    "and action. The weights come from ridge regression. The target's own policy is the "
    "backbone's Q and not a further ψ, so it does not join the basis.",
    differences=("R",),
    regime="few-shot",
    requires=_lone_source,
    several_sources=True,
    cost="Each action reads sources² × actions values, and each step feeds a regression.",
    showcase=Showcase(
        **with_settings(OBJECTS, source_steps=80_000, source_envs=128),
        off={"reward_weights": "inherited"},
        trials=[{"learning_rate": 0.5}],
    ),
)
