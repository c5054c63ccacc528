"""A domain's own simulator as its dynamics model."""

import os
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import Space

from tlenvs.knowledge.dynamics import Dynamics, Outcome, TableDynamics
from tlenvs.knowledge.origins import require_fit
from tlenvs.knowledge.policies import Seed
from tlenvs.knowledge.spaces import as_rows

if TYPE_CHECKING:
    from tlenvs.domains import Domain

_WIDEST_BATCH = 512


@dataclass(eq=False, repr=False)
class SimulatorDynamics(Dynamics, kind="simulator_dynamics"):
    """Puts the domain into the state that each observation shows, and takes one step.

    It is exact if the domain is `markov`. Otherwise what observations clip, blur or hide is lost.
    Where the domain is random, `predict` gives a draw that the rows' order fixes.
    """

    domain: "Domain"

    def __post_init__(self) -> None:
        if not self.domain.settable:
            raise ValueError(
                f"an observation of {self.domain.id} does not hold its state, so its simulator "
                "cannot serve as a model; use fit_dynamics"
            )
        self._batches: dict[tuple[int, int], Any] = {}

    def check_spaces(self, observation_space: Space, action_space: Space) -> None:
        require_fit(observation_space, action_space, self.domain)

    def predict(self, obs: Any, action: Any) -> Outcome:
        return self._outcome(obs, action, None)

    def sample(self, obs: Any, action: Any, rng: Seed = None) -> Outcome:
        return self._outcome(obs, action, np.random.default_rng(rng))

    def steps(
        self, obs: np.ndarray, actions: np.ndarray, rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        """The next observations, rewards, terminations and reward features of some rows."""
        width = min(1 << max(len(obs) - 1, 0).bit_length(), _WIDEST_BATCH)
        envs, start = self._batch(width)
        if rng is None:
            envs.restore(start)
        else:
            envs.reset(seed=int(rng.integers(2**62)))
        pieces = []
        for first in range(0, len(obs), width):
            rows = np.arange(first, first + width).clip(max=len(obs) - 1)
            envs.set_observations(obs[rows])
            following, rewards, terminated, _, info = envs.step(actions[rows])
            if np.any(info["diverged"]):
                row = rows[np.argmax(info["diverged"])]
                raise ValueError(f"the physics diverges from row {row}; is it a possible state?")
            pieces.append((following, rewards, terminated, info["reward_features"]))
        return [np.concatenate(column)[: len(obs)] for column in zip(*pieces, strict=True)]

    def _outcome(self, obs: Any, action: Any, rng: np.random.Generator | None) -> Outcome:
        domain = self.domain
        leading, rows = as_rows((domain.observation_space, obs), (domain.action_space, action))
        if not len(rows[0]):
            return Outcome(np.asarray(obs), np.zeros(leading), np.zeros(leading, bool))
        columns = self.steps(rows[0], rows[1], rng)[:3]
        return Outcome(*(x.reshape((*leading, *x.shape[1:]))[()] for x in columns))

    def _batch(self, width: int) -> tuple[Any, dict[str, np.ndarray]]:
        key = os.getpid(), width
        if key not in self._batches:
            envs: Any = self.domain.make_vec(width, autoreset_mode="Disabled")
            envs.reset(seed=0)
            self._batches[key] = envs, envs.snapshot()
        return self._batches[key]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_batches": {}}


@lru_cache(maxsize=32)
def table_of(domain: "Domain") -> TableDynamics | None:
    """The exact model of a finite domain."""
    with closing(domain.make()) as env:
        table = getattr(env.unwrapped, "transition_table", lambda: None)()
    if table is None:
        return None
    return TableDynamics(**table).bound(domain.observation_space, domain.action_space)


def own_dynamics(domain: "Domain") -> Dynamics | None:
    """The domain's exact table or else its simulator, if observations fix its state."""
    return table_of(domain) or (SimulatorDynamics(domain) if domain.markov else None)
