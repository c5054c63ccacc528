"""Teacher policies with their action distributions."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from gymnasium import Space

from tlenvs.knowledge.networks import Network, Normalizer, check_input, network_input
from tlenvs.knowledge.parts import Part, finite_array
from tlenvs.knowledge.spaces import action_count, action_size, first_action, flatten, pick
from tlenvs.knowledge.tables import check_rows, table_rows
from tlenvs.knowledge.values import DiscreteQ

Seed = np.random.Generator | int | None

# A squashed action on its limit has no finite density, so it is scored this far inside.
_EDGE = 1e-6


class Policy(Part, ABC):
    """Acts on one observation or on many, along any leading axes."""

    always_samples: bool = False
    """Whether its quality is that of `sample`, which `evaluate` and `record` then use."""

    @abstractmethod
    def __call__(self, obs: Any) -> np.ndarray:
        """The deterministic action."""

    def sample(self, obs: Any, rng: Seed = None) -> np.ndarray:
        """An action drawn from the policy's distribution."""
        return self(obs)

    def log_prob(self, obs: Any, action: Any) -> np.ndarray:
        """The log of the probability, or density, of `action`."""
        raise ValueError(
            f"{type(self).__name__} is deterministic, so its actions have no density; "
            "compare with policy(obs), or use a stochastic teacher"
        )


class DiscretePolicy(Policy):
    """A policy over Discrete actions."""

    @abstractmethod
    def preferences(self, obs: Any) -> np.ndarray:
        """Log-probabilities up to a constant: [..., actions]."""

    def __call__(self, obs: Any) -> np.ndarray:
        return self.preferences(obs).argmax(-1) + first_action(self.action_space)

    def probabilities(self, obs: Any) -> np.ndarray:
        """The probability of every action: [..., actions]."""
        return np.exp(_log_softmax(self.preferences(obs)))

    def sample(self, obs: Any, rng: Seed = None) -> np.ndarray:
        preferences = self.preferences(obs)
        noise = np.random.default_rng(rng).gumbel(size=preferences.shape)
        return (preferences + noise).argmax(-1) + first_action(self.action_space)

    def log_prob(self, obs: Any, action: Any) -> np.ndarray:
        return pick(_log_softmax(self.preferences(obs)), action, self.action_space)


@dataclass(eq=False, repr=False)
class CategoricalPolicy(DiscretePolicy, kind="categorical_policy"):
    """The network gives a logit for each action."""

    network: Network
    normalizer: Normalizer | None = None

    def check_spaces(self, observation_space: Space, action_space: Space) -> None:
        check_input(self, self.network, self.normalizer, observation_space)
        self.expect_size("outputs", self.network.outputs, action_count(action_space, self))

    def preferences(self, obs: Any) -> np.ndarray:
        x = network_input(self.network, self.normalizer, self.observation_space, obs)
        return self.network(x)


@dataclass(eq=False, repr=False)
class GreedyPolicy(DiscretePolicy, kind="greedy_policy"):
    """Takes the first best action of `q`; samples from softmax(q / temperature) if that is > 0."""

    q: DiscreteQ
    temperature: float = 0.0

    def __post_init__(self) -> None:
        self.temperature = float(self.temperature)
        if not isinstance(self.q, DiscreteQ) or not 0 <= self.temperature < math.inf:
            raise ValueError("GreedyPolicy needs a discrete Q and a temperature of 0 or more")

    @property
    def network(self) -> Network | None:
        return getattr(self.q, "network", None)

    @property
    def normalizer(self) -> Normalizer | None:
        return getattr(self.q, "normalizer", None)

    def bound(self, observation_space: Space, action_space: Space) -> Self:
        policy = super().bound(observation_space, action_space)
        policy.q = self.q.bound(observation_space, action_space)
        return policy

    def __call__(self, obs: Any) -> np.ndarray:
        return self.q.all(obs).argmax(-1) + first_action(self.action_space)

    def preferences(self, obs: Any) -> np.ndarray:
        values = self.q.all(obs)
        if self.temperature > 0:
            return values / self.temperature
        return np.where(values.argmax(-1)[..., None] == np.arange(values.shape[-1]), 0, -np.inf)


@dataclass(eq=False, repr=False)
class TablePolicy(DiscretePolicy, kind="table_policy"):
    """`table` [states, actions] holds probabilities; `states` is as in `TableValue`."""

    table: np.ndarray
    states: np.ndarray | None = None
    always_samples: bool = False
    network = None
    normalizer = None

    def __post_init__(self) -> None:
        self.table = finite_array("the table", self.table, 2, np.float64)
        if (self.table < 0).any() or not np.allclose(self.table.sum(1), 1):
            raise ValueError("each row of a policy's table must be probabilities that sum to 1")

    def check_spaces(self, observation_space: Space, action_space: Space) -> None:
        check_rows(self, len(self.table), self.states, observation_space)
        self.expect_size("columns", self.table.shape[1], action_count(action_space, self))

    def preferences(self, obs: Any) -> np.ndarray:
        rows = table_rows(len(self.table), self.states, self.observation_space, obs)
        with np.errstate(divide="ignore"):
            return np.log(self.table[rows])


class _BoxPolicy(Policy):
    """A network whose output ends up clipped to the box from `low` to `high`."""

    network: Network
    normalizer: Normalizer | None
    low: np.ndarray
    high: np.ndarray
    _outputs_per_action = 1

    def __post_init__(self) -> None:
        self.low = self._per_action("low", self.low, finite=False)
        self.high = self._per_action("high", self.high, finite=False)
        if not (self.low <= self.high).all():
            raise ValueError("a policy's low must not be NaN or above its high")

    def check_spaces(self, observation_space: Space, action_space: Space) -> None:
        check_input(self, self.network, self.normalizer, observation_space)
        expected = self._outputs_per_action * action_size(action_space, self)
        self.expect_size("outputs", self.network.outputs, expected)

    def _per_action(self, name: str, values: Any, finite: bool = True) -> np.ndarray:
        size = self.network.outputs // self._outputs_per_action
        array = finite_array(name, values) if finite else np.asarray(values, np.float32)
        if array.shape not in ((), (size,)):
            raise ValueError(f"{name} has shape {array.shape}, but the network has {size} actions")
        return np.broadcast_to(array, size).copy()

    def _hidden(self, obs: Any) -> np.ndarray:
        x = network_input(self.network, self.normalizer, self.observation_space, obs)
        return self.network.hidden(x)

    def _output(self, obs: Any) -> np.ndarray:
        return self.network.last_layer(self._hidden(obs))

    def _clip(self, action: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(action, self.low), self.high)


class _TanhPolicy(_BoxPolicy):
    """Acts by `clip(center + scale * tanh(u), low, high)`."""

    center: np.ndarray
    scale: np.ndarray

    def __post_init__(self) -> None:
        super().__post_init__()
        self.center = self._per_action("center", self.center)
        self.scale = self._per_action("scale", self.scale)
        if not (self.scale > 0).all():
            raise ValueError("a policy's scale must be positive")

    def _squash(self, u: np.ndarray) -> np.ndarray:
        return self._clip(self.center + self.scale * np.tanh(u))

    def _squashed_density(self, mean: np.ndarray, log_std: np.ndarray, action: Any) -> np.ndarray:
        unit = (flatten(self.action_space, action).astype(np.float64) - self.center) / self.scale
        unit = unit.clip(_EDGE - 1, 1 - _EDGE)
        stretch = np.log(self.scale * (1 - unit**2)).sum(-1)
        return _gaussian_density(mean, log_std, np.arctanh(unit)) - stretch


@dataclass(eq=False, repr=False)
class SquashedGaussianPolicy(_TanhPolicy, kind="squashed_gaussian_policy"):
    """The network gives [mean, log_std] of u; acts by `clip(center + scale * tanh(u), low, high)`.

    `log_prob` is the density before the clip.
    """

    network: Network
    center: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    normalizer: Normalizer | None = None
    log_std_range: tuple[float, float] = (-20.0, 2.0)
    _outputs_per_action = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        least, most = map(float, self.log_std_range)
        if not least <= most:
            raise ValueError(f"log_std_range must be (least, most), not {self.log_std_range}")
        self.log_std_range = least, most

    def __call__(self, obs: Any) -> np.ndarray:
        return self._squash(self._output(obs)[..., : len(self.low)])

    def gaussian(self, obs: Any) -> tuple[np.ndarray, np.ndarray]:
        """The mean and log standard deviation of u."""
        output, size = self._output(obs), len(self.low)
        return output[..., :size], output[..., size:].clip(*self.log_std_range)

    def sample(self, obs: Any, rng: Seed = None) -> np.ndarray:
        return self._squash(_draw(*self.gaussian(obs), rng))

    def log_prob(self, obs: Any, action: Any) -> np.ndarray:
        return self._squashed_density(*self.gaussian(obs), action)


@dataclass(eq=False, repr=False)
class GaussianPolicy(_BoxPolicy, kind="gaussian_policy"):
    """The network gives the mean of u; acts by `clip(u, low, high)`. `log_prob` is that of u."""

    network: Network
    log_std: np.ndarray
    low: np.ndarray
    high: np.ndarray
    normalizer: Normalizer | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.log_std = self._per_action("log_std", self.log_std)

    def __call__(self, obs: Any) -> np.ndarray:
        return self._clip(self._output(obs))

    def sample(self, obs: Any, rng: Seed = None) -> np.ndarray:
        return self._clip(_draw(self._output(obs), self.log_std, rng))

    def log_prob(self, obs: Any, action: Any) -> np.ndarray:
        u = flatten(self.action_space, action)
        return _gaussian_density(self._output(obs), self.log_std, u)


@dataclass(eq=False, repr=False)
class DeterministicPolicy(_TanhPolicy, kind="deterministic_policy"):
    """Acts by `clip(center + scale * tanh(network(obs)), low, high)`."""

    network: Network
    center: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    normalizer: Normalizer | None = None

    def __call__(self, obs: Any) -> np.ndarray:
        return self._squash(self._output(obs))


@dataclass(eq=False, repr=False)
class StateDependentNoisePolicy(_TanhPolicy, kind="state_dependent_noise_policy"):
    """A gSDE policy (Raffin et al. 2021): u has the variance `hidden² @ noise_std²`.

    The network gives the mean of u, held within ±`mean_limit`; `hidden` is what its last layer
    reads. The action is `clip(center + scale * tanh(u))` if `squashed`, else `clip(u)`. Each
    sample draws new noise, where training keeps one draw for many steps.
    """

    network: Network
    noise_std: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    normalizer: Normalizer | None = None
    squashed: bool = True
    mean_limit: float = math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        self.noise_std = finite_array("noise_std", self.noise_std, 2)

    def __call__(self, obs: Any) -> np.ndarray:
        return self._act(self._mean(self._hidden(obs)))

    def gaussian(self, obs: Any) -> tuple[np.ndarray, np.ndarray]:
        """The mean and log standard deviation of u."""
        hidden = self._hidden(obs)
        return self._mean(hidden), 0.5 * np.log(hidden**2 @ self.noise_std**2 + 1e-6)

    def sample(self, obs: Any, rng: Seed = None) -> np.ndarray:
        return self._act(_draw(*self.gaussian(obs), rng))

    def log_prob(self, obs: Any, action: Any) -> np.ndarray:
        density = self._squashed_density if self.squashed else _gaussian_density
        return density(*self.gaussian(obs), flatten(self.action_space, action))

    def _mean(self, hidden: np.ndarray) -> np.ndarray:
        mean = self.network.last_layer(hidden)
        return np.minimum(np.maximum(mean, -self.mean_limit), self.mean_limit)

    def _act(self, u: np.ndarray) -> np.ndarray:
        return self._squash(u) if self.squashed else self._clip(u)


def _draw(mean: np.ndarray, log_std: np.ndarray, rng: Seed) -> np.ndarray:
    noise = np.random.default_rng(rng).standard_normal(mean.shape, np.float32)
    return mean + np.exp(log_std) * noise


def _gaussian_density(mean: np.ndarray, log_std: np.ndarray, u: np.ndarray) -> np.ndarray:
    z = (u - mean) * np.exp(-log_std)
    return -(0.5 * z**2 + log_std + 0.5 * math.log(2 * math.pi)).sum(-1)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
