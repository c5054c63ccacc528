"""A user's own Python functions as parts of a bundle. They cannot be saved."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tlenvs.knowledge.dynamics import Dynamics, Outcome
from tlenvs.knowledge.parts import Part, require_finite
from tlenvs.knowledge.policies import Policy, Seed
from tlenvs.knowledge.spaces import as_rows
from tlenvs.knowledge.values import DiscreteQ, Q, Value


@dataclass(eq=False, repr=False)
class _Function(Part):
    """`function` is called once per row or, if `batched`, once with a single leading axis."""

    function: Callable[..., Any]
    batched: bool = False

    def check_spaces(self, observation_space: Space, action_space: Space) -> None:
        if observation_space.shape is None or action_space.shape is None:
            raise ValueError("functions need spaces of arrays; flatten Dict and Tuple spaces")

    def _spaces(self) -> tuple[Space, Space]:
        if self.observation_space is None or self.action_space is None:
            raise ValueError(f"a {type(self).__name__} needs its spaces; put it in a Bundle first")
        return self.observation_space, self.action_space

    def _apply(self, function: Callable[..., Any], shape: Any, *arguments: Any) -> np.ndarray:
        """The results, each of this shape, for observations and perhaps actions."""
        # The rows are copies, so a function that works in place leaves the caller's data alone.
        leading, columns = as_rows(*zip(self._spaces(), arguments, strict=False))
        if self.batched:
            results = np.asarray(function(*columns))
        else:
            results = np.array([np.array(function(*row)) for row in zip(*columns, strict=True)])
        expected = (len(columns[0]), *shape)
        if results.dtype.kind not in "biuf" or (
            results.size and results.squeeze().shape != tuple(n for n in expected if n != 1)
        ):
            raise ValueError(
                f"the function gave {results.dtype} of shape {results.shape} for "
                f"{expected[0]} rows, where numbers of shape {expected} are needed"
            )
        require_finite("the function's results", results)
        return results.reshape((*leading, *shape))[()]


@dataclass(eq=False, repr=False)
class CallablePolicy(_Function, Policy):
    """`function(obs)` acts; `sampler(obs, rng)` and `density(obs, action)`, a log, are optional."""

    sampler: Callable[..., Any] | None = None
    density: Callable[..., Any] | None = None
    network = None
    normalizer = None

    def __call__(self, obs: Any) -> np.ndarray:
        return self._apply(self.function, self._spaces()[1].shape, obs)

    def sample(self, obs: Any, rng: Seed = None) -> np.ndarray:
        sampler, generator = self.sampler, np.random.default_rng(rng)
        if sampler is None:
            return self(obs)
        return self._apply(lambda rows: sampler(rows, generator), self._spaces()[1].shape, obs)

    def log_prob(self, obs: Any, action: Any) -> np.ndarray:
        if self.density is None:
            raise ValueError("this policy has no density; give CallablePolicy(density=...)")
        return self._apply(self.density, (), obs, action)


class CallableValue(_Function, Value):
    """`function(obs)` is the value."""

    def __call__(self, obs: Any) -> np.ndarray:
        return self._apply(self.function, (), obs)


class CallableQ(_Function, Q):
    """`function(obs, action)` is the value."""

    def __call__(self, obs: Any, action: Any) -> np.ndarray:
        return self._apply(self.function, (), obs, action)

    def bound(self, observation_space: Space, action_space: Space) -> Any:
        discrete = isinstance(action_space, spaces.Discrete)
        q = (_DiscreteCallableQ if discrete else CallableQ)(self.function, self.batched)
        return Part.bound(q, observation_space, action_space)


class _DiscreteCallableQ(CallableQ, DiscreteQ):
    def all(self, obs: Any) -> np.ndarray:
        space: Any = self.action_space
        return np.stack([self(obs, space.start + i) for i in range(space.n)], axis=-1)


class CallableDynamics(_Function, Dynamics):
    """`function(obs, action)` is the next observation."""

    def predict(self, obs: Any, action: Any) -> Outcome:
        return Outcome(self._apply(self.function, self._spaces()[0].shape, obs, action))
