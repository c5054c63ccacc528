"""A small domain's own script or plan as a teacher, and a teacher that errs on purpose.

These hold the domain and not its env, so that they can go to another process.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import Space, spaces

from tlenvs.knowledge.noise import random_actions
from tlenvs.knowledge.policies import DiscretePolicy, Policy, Seed
from tlenvs.knowledge.spaces import leading_shape
from tlenvs.knowledge.values import DiscreteQ

if TYPE_CHECKING:
    from tlenvs.domains import Domain


@lru_cache(maxsize=32)
def _env_of(domain: "Domain") -> Any:
    return domain.make().unwrapped


@lru_cache(maxsize=16)
def plan_of(domain: "Domain") -> Callable[[Any], np.ndarray] | None:
    """The domain's `planned_q()`, worked out once."""
    return _env_of(domain).planned_q()


def _checked(space: Any, obs: Any) -> Any:
    leading_shape(space, obs)
    return obs if isinstance(space, spaces.Dict) else np.asarray(obs)


@dataclass(eq=False, repr=False)
class ScriptedPolicy(Policy):
    """The domain's `expert_action`."""

    domain: "Domain"
    network = None
    normalizer = None

    def __call__(self, obs: Any) -> np.ndarray:
        return _env_of(self.domain).expert_action(_checked(self.observation_space, obs))


@dataclass(eq=False, repr=False)
class PlannedQ(DiscreteQ):
    """The values that the domain's planner finds."""

    domain: "Domain"

    def all(self, obs: Any) -> np.ndarray:
        plan: Any = plan_of(self.domain)
        return plan(_checked(self.observation_space, obs))


@dataclass(eq=False, repr=False)
class _Erring(Policy):
    """The expert, whose samples are uniformly random actions with probability `chance`."""

    expert: Policy
    chance: float
    always_samples = True
    network = None
    normalizer = None

    def __call__(self, obs: Any) -> np.ndarray:
        return self.expert(obs)

    def sample(self, obs: Any, rng: Seed = None) -> np.ndarray:
        space: Any = self.action_space
        rng, best = np.random.default_rng(rng), np.asarray(self.expert(obs))
        actions = best.reshape(-1, *space.shape).copy()
        errs = rng.random(len(actions)) < self.chance
        actions[errs] = random_actions(space, len(actions), rng)[errs]
        return actions.reshape(best.shape)[()]


class _DiscreteErring(_Erring, DiscretePolicy):
    def preferences(self, obs: Any) -> np.ndarray:
        space: Any = self.action_space
        greedy = np.asarray(self.expert(obs))[..., None] == space.start + np.arange(space.n)
        return np.log((1 - self.chance) * greedy + self.chance / space.n)


def erring(expert: Policy, chance: float) -> Policy:
    """A bundle's policy that acts at random with this probability."""
    observation_space, action_space = expert.observation_space, expert.action_space
    assert isinstance(observation_space, Space)
    assert isinstance(action_space, Space)
    kind = _DiscreteErring if isinstance(action_space, spaces.Discrete) else _Erring
    return kind(expert, chance).bound(observation_space, action_space)
