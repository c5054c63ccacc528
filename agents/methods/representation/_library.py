"""The successor features ψ of several policies, in one table or one network."""

import copy
import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.backbones.linear import LinearModel, LinearSettings
from agents.core.distributions import ActionRange
from agents.core.layers import Linear, Net, to_numpy
from agents.core.models import QModel
from agents.core.stack import Stack
from agents.methods.constants import checkpoint_fixed_entries, release_constants
from tlenvs import knowledge
from tlenvs.knowledge import MaxDiscreteQ, MaxQ

_LARGEST_TABLE = 2**26


def values(psi: Tensor, weights: Tensor) -> Tensor:
    """Q = ψ·w (Barreto et al. 2017, equation 3), as `[seeds, batch, policies, actions]`.

    `weights` is `[seeds, batch, policies, terms]`, and its middle axes may have length one.
    """
    if weights.shape[1:3] == (1, 1):
        return (psi.reshape(len(psi), -1, psi.shape[-1]) @ weights[:, 0].mT).view(psi.shape[:-1])
    return (psi * weights[..., None, :]).sum(-1)


def at(psi: Tensor, actions: Tensor) -> Tensor:
    """Each policy's ψ of one action; `actions` is `[seeds, batch, policies or 1, 1]`."""
    index = actions.long()[..., None].expand(*psi.shape[:3], 1, psi.shape[-1])
    return psi.gather(3, index).squeeze(3)


def with_layers(network: Any, edit: Callable[[list[Any], list[Any]], object]) -> Any:
    """A NumPy network whose dense weights and biases `edit` has changed in their lists."""
    if isinstance(network, knowledge.ConvNetwork):
        return dataclasses.replace(network, head=with_layers(network.head, edit))
    weights, biases = list(network.weights), list(network.biases)
    edit(weights, biases)
    return knowledge.MLP(weights, biases, network.activation)


def folded(network: Any, fold: Callable[[np.ndarray], np.ndarray]) -> Any:
    """A NumPy network whose outputs have gone through the linear function `fold`."""

    def edit(weights: list[Any], biases: list[Any]) -> None:
        weights[-1], biases[-1] = fold(weights[-1]), fold(biases[-1])

    return with_layers(network, edit)


def acting_on(members: list[Any]) -> dict[str, Any]:
    """A bundle's Q and policy for the greatest of these discrete Q-functions."""
    q = members[0] if len(members) == 1 else MaxDiscreteQ(members)
    if all(isinstance(member, knowledge.TableQ) for member in members):
        q = knowledge.TableQ(np.max([member.table for member in members], 0))
    return {"policy": knowledge.GreedyPolicy(q), "q": q}


class Table(LinearModel):
    """The backbone's table or tile coding, with any number of outputs."""

    def __init__(self, stack: Stack, settings: LinearSettings, outputs: int) -> None:
        super().__init__(stack, settings)
        if self.features * outputs > _LARGEST_TABLE:
            raise ValueError(
                f"a table of successor features would hold {self.features * outputs:,} numbers for "
                f"each seed, and the limit is {_LARGEST_TABLE:,}; use fewer states or sources, or "
                "a deep backbone"
            )
        self.weights = nn.Parameter(stack.zeros(self.features, outputs))
        self.actions = stack.actions.count
        self.every_output = stack.tensor(range(outputs // self.actions), torch.int64)

    def forward(self, features: Tensor) -> Tensor:
        return self.q(features)

    def shift(self, features: Tensor, action: Tensor, change: Tensor) -> None:
        """Add `[seeds, envs, policies, terms]` to the outputs for the actions taken.

        Of envs that share a cell only the last counts, so that many of them cannot overshoot.
        """
        policies, terms = change.shape[2:]
        cells = self.weights.detach().view(-1, terms)
        blocks = (features + self.first_rows)[..., None] * policies + self.every_output[:policies]
        rows = (blocks * self.actions + action.long()[..., None]).flatten()
        before = cells.index_select(0, rows).view(*blocks.shape, terms)
        cells.index_copy_(0, rows, (before + (change / self.tilings)[:, :, None]).view(-1, terms))


class Library(QModel):
    """Acts by generalised policy improvement: on the greatest of its policies' ψ·w.

    `weights` are those of the present task, and `tastes` those for which each policy was learned.
    The `current` policies are still being learned, for the present task.
    """

    def __init__(
        self, stack: Stack, settings: Any, policies: int, terms: int, **network: Any
    ) -> None:
        super().__init__(stack, getattr(settings, "normalize", False))
        checkpoint_fixed_entries(self.encoder)
        self.shape = policies, stack.actions.count if stack.actions.discrete else 1, terms
        outputs = math.prod(self.shape)
        self.head: Any
        if isinstance(settings, LinearSettings):
            self.head = Table(stack, settings, outputs)
            self.width = self.head.width
        else:
            self.head = Net(stack, "ψ", settings.hidden, outputs, settings.activation, **network)
        self.weights: Tensor = nn.Buffer(stack.zeros(1, terms))
        self.tastes = nn.Buffer(stack.zeros(policies, terms))
        self.current = nn.Buffer(stack.zeros(policies, 1, dtype=torch.bool))
        self.consulted = slice(None)

    @property
    def is_table(self) -> bool:
        return isinstance(self.head, Table)

    def perceive(self, observations: Any) -> np.ndarray:
        return self.head.perceive(observations) if self.is_table else super().perceive(observations)

    def encode(self, obs: Tensor) -> Tensor:
        return obs.long() if self.is_table else self.encoder(obs)

    def psi(self, features: Tensor, head: Any = None) -> Tensor:
        """`[seeds, batch, policies, actions, terms]`; `head` stands in for the library's own."""
        return (head or self.head)(features).unflatten(-1, self.shape)

    def psi_of(self, features: Tensor, actions: Tensor, head: Any = None) -> Tensor:
        """Each policy's ψ of one action; `actions` is `[seeds, batch, policies or 1, width]`."""
        return at(self.psi(features, head), actions)

    def improved(self, psi: Tensor) -> Tensor:
        """max over i of ψᵢ·w (Barreto et al. 2017, theorem 1)."""
        return values(psi, self.weights[:, None])[:, :, self.consulted].amax(2)

    def q(self, features: Tensor) -> Tensor:
        return self.improved(self.psi(features))

    def preferences(self, features: Tensor) -> Tensor:
        """Improvement scores the current policies' actions. The others keep to their own tastes."""
        psi = self.psi(features)
        scores = self.improved(psi)[:, :, None]
        if self.shape[0] > 1:
            scores = torch.where(self.current[:, None], scores, values(psi, self.tastes[:, None]))
        return scores

    def next_actions(self, features: Tensor) -> Tensor:
        return self.preferences(features).argmax(-1, keepdim=True)

    @torch.no_grad()
    def take_over(self, other: "Library", kept: int) -> None:
        """Keep the other's first policies. The rest start a new task as copies of the last kept.

        The first guess at its weights is the mean of the kept tastes.
        """
        slots = [min(slot, max(kept - 1, 0)) for slot in range(self.shape[0])]
        given = dict(other.state_dict())
        given["tastes"] = torch.where(other.current, other.weights, other.tastes)[:, slots]
        given["weights"] = given["tastes"][:, : max(kept, 1)].mean(1, keepdim=True)
        given["current"] = torch.ones_like(self.current)
        given["current"][:, :kept] = False
        for name, tensor in other.named_parameters():
            if tensor in other._by_policy:
                by_policy = tensor.unflatten(-1, (other.shape[0], -1))
                given[name] = by_policy[..., slots, :].flatten(-2)
        for name, tensor in self.state_dict().items():
            tensor.copy_(given[name])

    def readers(self) -> list[Linear]:
        """The layers that read the encoder's features."""
        return [] if self.is_table else self.head.layers[:1]

    def release_constants(self) -> None:
        """Before the target: the normaliser will move only the entries that have not varied."""
        release_constants(self.encoder, self.readers())

    def ignore_constants(self) -> None:
        """For a library that learns no more: those entries lose their weights, and no more."""
        release_constants(copy.deepcopy(self.encoder), self.readers())

    @torch.no_grad()
    def copy_values(self, model: Any) -> None:
        """Give a backbone's model, of the head's kind and size, the last policy's ψ·w.

        Its fixed entries must be checkpointed.
        """

        def scored(outputs: Tensor) -> Tensor:
            last = outputs.unflatten(-1, self.shape)[..., -1, :, :]
            return (last.flatten(1, -2) * self.weights).sum(-1).view(last.shape[:-1])

        if self.is_table:
            model.weights.copy_(scored(self.head.weights))
            return
        model.encoder.load_state_dict(self.encoder.state_dict())
        for ours, theirs in zip(self.head.parameters(), model.net.parameters(), strict=True):
            theirs.copy_(scored(ours) if ours in self._by_policy else ours)
        release_constants(model.encoder, model.net.layers[:1], keeps_moving=True)

    @property
    def _by_policy(self) -> set[Tensor]:
        """The parameters whose last axis runs over the head's outputs."""
        return {self.head.weights} if self.is_table else {*self.head.layers[-1].parameters()}

    def scoring(self, seed: int, policy: int) -> Callable[[np.ndarray], np.ndarray]:
        """From the head's outputs to one policy's ψ·w."""
        weights = to_numpy(self.weights[seed, 0])
        return lambda out: out.reshape(*out.shape[:-1], *self.shape)[..., policy, :, :] @ weights

    def member(self, seed: int, policy: int) -> Any:
        """One policy's Q on the present task, as a part of a bundle."""
        score = self.scoring(seed, policy)
        if not self.is_table:
            network = folded(self.head.export(seed), score)
            return knowledge.DiscreteNetworkQ(network, self.encoder.export(seed))
        table, tiles = score(self.head.weights[seed].detach().numpy()), self.head.tiles
        return knowledge.LinearQ(table, tiles) if tiles else knowledge.TableQ(table)

    def members(self, seed: int) -> list[Any]:
        return [self.member(seed, policy) for policy in range(self.shape[0])[self.consulted]]

    def export(self, seed: int) -> dict[str, Any]:
        return acting_on(self.members(seed))


class BoxLibrary(Library):
    """For continuous actions, which the network reads. Candidates take the place of all actions."""

    def __init__(self, stack: Stack, settings: Any, policies: int, terms: int) -> None:
        super().__init__(stack, settings, policies, terms, extra=stack.actions.width)
        self.range = ActionRange(stack)

    def psi_among(self, features: Tensor, candidates: Tensor, head: Any = None) -> Tensor:
        """`[seeds, batch, policies, candidates, terms]`."""
        repeated = features[:, :, None].expand(-1, -1, candidates.shape[2], -1)
        outputs = (head or self.head)(repeated, self.range.to_unit(candidates))
        return outputs.unflatten(-1, (self.shape[0], -1)).transpose(2, 3)

    def psi_of(self, features: Tensor, actions: Tensor, head: Any = None) -> Tensor:
        psi = self.psi_among(features, actions, head)
        return psi.squeeze(3) if actions.shape[2] == 1 else psi.diagonal(dim1=2, dim2=3).mT

    def member(self, seed: int, policy: int) -> Any:
        network, span = folded(self.head.export(seed), self.scoring(seed, policy)), self.range
        return knowledge.NetworkQ([network], span.center, span.scale, self.encoder.export(seed))

    def export(self, seed: int) -> dict[str, Any]:
        return {"q": MaxQ(self.members(seed))}
