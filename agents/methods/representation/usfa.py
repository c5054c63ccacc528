"""Universal successor features: one network for the ψ of the best policy for any weights z."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.core.behaviours import EpsilonGreedy
from agents.core.layers import assign, to_numpy
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.representation._library import Library, at, values, with_layers
from agents.methods.representation._successors import (
    all_sources,
    beginning,
    fitting,
    kept_arrays,
    library_agent,
    successor_target,
)
from agents.methods.representation._weights import (
    GivenSettings,
    target_weights,
    unshared_features,
    weights_of,
)
from agents.methods.showcase import Showcase
from tlenvs import knowledge


class USFASettings(GivenSettings):
    policy_samples: int = Field(4, gt=0, le=1000, description="Draws of z for each sampled step")
    policy_spread: float = Field(0.5, ge=0, description="Deviation of z around a task's weights")
    try_target: bool = Field(True, description="Put the target's weights among the candidate z")


class Universal(Library):
    """ψ(s, a, z). It improves over the candidates: the `sources`' weights and the present ones."""

    def __init__(self, context: Context, count: int) -> None:
        stack, terms = context.stack, context.stack.task.reward_features
        super().__init__(stack, context.settings, 1, terms, extra=terms)
        self.sources = nn.Buffer(stack.zeros(count, terms))
        self.try_target = context.config.try_target

    def candidates(self) -> Tensor:
        return torch.cat([self.sources, self.weights], 1) if self.try_target else self.sources

    def psi_for(self, features: Tensor, z: Tensor, head: Any = None) -> Tensor:
        """As `psi`, for the policies of a `[seeds, batch, policies, terms]` z."""
        repeated = features[:, :, None].expand(-1, -1, z.shape[2], -1)
        return (head or self.head)(repeated, z).unflatten(-1, self.shape[1:])

    def psi(self, features: Tensor, head: Any = None) -> Tensor:
        z = self.candidates()[:, None].expand(-1, features.shape[1], -1, -1)
        return self.psi_for(features, z, head)

    def wanted(self, batch: Batch, z: Tensor, head: Any) -> Tensor:
        """φ + γψ(s′, a′, z), where a′ is best for z and not for the task (Borsa et al. 2019)."""
        best = values(self.psi_for(batch.next_features, z), z).argmax(-1, keepdim=True)
        ahead = at(self.psi_for(batch.next_features, z, head), best)
        return successor_target(batch.reward_features, batch.discount, ahead)

    def members(self, seed: int) -> list[Any]:
        def fix(z: Any, weights: list[Any], biases: list[Any]) -> None:
            biases[0] = biases[0] + z @ weights[0][-len(z) :]
            weights[0] = weights[0][: -len(z)]

        q, candidates = self.member(seed, 0), to_numpy(self.candidates()[seed])
        networks = [with_layers(q.network, partial(fix, z)) for z in candidates]
        return [knowledge.DiscreteNetworkQ(network, q.normalizer) for network in networks]


class _Training:
    """In the sources each env improves over policies drawn around its own task's weights."""

    def __init__(self, context: Context, model: Universal, envs: int) -> None:
        self.model, self.encode, self.near = model, model.encode, _drawing(context, envs)
        self.lanes = context.stack.tensor(range(envs), torch.int64) % model.sources.shape[1]

    def q(self, features: Tensor) -> Tensor:
        weights = self.model.sources.index_select(1, self.lanes)
        psi = self.model.psi_for(features, self.near(weights))
        return values(psi, weights[:, :, None]).amax(2)


def _drawing(context: Context, rows: int) -> Callable[[Tensor], Tensor]:
    config, terms = context.config, context.stack.task.reward_features
    noise = context.stack.noise("policies", "normal", rows, config.policy_samples, terms)
    return lambda weights: weights[:, :, None] + config.policy_spread * noise()


def _agent(
    context: Context, model: Universal, centres: Callable[[Batch], Tensor], *source: int
) -> Agent:
    near = _drawing(context, context.settings.batch_size)

    def taken(batch: Batch) -> Tensor:
        return at(model.psi_for(batch.features, near(centres(batch))), batch.action[:, :, None])

    def wanted(batch: Batch, head: Any) -> Tensor:
        return model.wanted(batch, near(centres(batch)), head)

    return library_agent(context, model, fitting(context, model, wanted, taken=taken), *source)


def _learn_in_sources(context: Context, model: Universal) -> Phase:
    sources, terms = context.pair.sources, context.pair.target.reward_names
    assign(model.sources, [weights_of(source, terms) for source in sources])

    def own_task(batch: Batch) -> Tensor:
        return model.sources.gather(1, batch.task.long()[..., None].expand(-1, -1, len(terms)))

    steps = context.config.source_steps * len(sources)
    agent = _agent(context, model, own_task, steps, len(sources))
    assert isinstance(agent.behaviour, EpsilonGreedy)
    del agent.behaviour.model
    agent.behaviour.model = _Training(context, model, agent.envs)  # type: ignore[assignment]
    return all_sources(context, agent)


def usfa(context: Context) -> list[Phase]:
    count = len(kept_arrays(context, "usfa", "reward").get("sources", context.teachers))
    learned, model = Universal(context, count), Universal(context, count)
    phases = [] if recall(context, "usfa", learned) else [_learn_in_sources(context, learned)]
    rows = context.stack.tensor(range(context.settings.batch_size), torch.int64)
    # Every other sample keeps one of the sources' policies up to date.
    turns = torch.where(rows % 2 == 0, count, rows // 2 % count)
    agent = _agent(
        context,
        model,
        lambda _: torch.cat([model.sources, model.weights], 1).index_select(1, turns),
    )

    def inherit() -> None:
        model.load_state_dict(learned.state_dict())
        model.weights.copy_(model.sources.mean(1, keepdim=True))

    weigh = target_weights(context, agent, model, model)
    keep(agent, "usfa", learned)
    return [*phases, beginning(context.on_target(agent), inherit, model.release_constants, weigh)]


USFA = Method(
    name="usfa",
    paper="Borsa et al. 2019",
    knowledge=(),
    backbones=("dqn",),
    phases=usfa,
    settings=USFASettings,
    summary="Learns ψ(s, a, z) for policies z around the sources' reward weights; handed the "
    "target's weights, it acts on the best of the sources' z and those.",
    deviations="It learns from replay, one step at a time, and so draws 4 z for each showing of a "
    "step, and not 30 once. They spread by 0.5, for weights of about 1. It keeps learning on the "
    "target.",
    differences=("R",),
    regime="zero-shot",
    requires=unshared_features,
    several_sources=True,
    cost="Each sampled step goes through the network `policy_samples` times.",
    showcase=Showcase(
        "TripMix",
        "dqn",
        steps=1000,
        episodes=1,
        off={"try_target": False},
        settings={"hidden": [32, 32], "batch_size": 32, "learning_starts": 32}
        | {"tau": 0.1, "epsilon_end": 0.3, "source_steps": 2000},
        grid={"learning_rate": [3e-3, 1e-2, 3e-2, 0.1], "n_step": [1, 2]},
        trials=[{"learning_rate": 3e-3}, {"learning_rate": 1e-2}],
        note="It is handed the target's reward weights, and scratch is not.",
    ),
)
