"""Teachers for the small domains, worked out when asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tlenvs.knowledge.bundle import Bundle
from tlenvs.knowledge.callables import CallablePolicy
from tlenvs.knowledge.dynamics import TableDynamics
from tlenvs.knowledge.policies import GreedyPolicy, TablePolicy
from tlenvs.knowledge.simulated import table_of
from tlenvs.knowledge.tables import table_rows
from tlenvs.knowledge.values import TableQ, TableValue

if TYPE_CHECKING:
    from tlenvs.domains import Domain

_GAMMA = 0.99
_STARTS = 32


@dataclass
class _Script:
    """A domain's scripted expert. Unlike the env's own method, it can go to another process."""

    domain: "Domain"

    @cached_property
    def _env(self) -> Any:
        return self.domain.make().unwrapped

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        return self._env.expert_action(obs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Script, (self.domain,)


def solve(domain: "Domain", quality: str) -> Bundle | None:
    """The exact teacher of a finite domain, or a domain's scripted expert; else None."""
    with domain.make() as env:
        single: Any = env.unwrapped
        gamma, table = getattr(single, "gamma", _GAMMA), table_of(domain)
        if table is not None:
            starts = np.array([env.reset(seed=seed)[0] for seed in range(_STARTS)])
            parts = _expert(table, gamma) if quality == "expert" else _medium(table, gamma, starts)
        elif quality == "expert" and hasattr(single, "expert_action"):
            policy = CallablePolicy(_Script(domain), batched=True)
            parts = {"policy": policy, "provenance": {"method": "scripted"}}
        else:
            return None
    bundle = Bundle(domain=domain, gamma=gamma, source_steps=0, **parts)
    return bundle.replace(measured_return=bundle.evaluate(episodes=_STARTS).mean())


def _expert(table: TableDynamics, gamma: float) -> dict[str, Any]:
    q = TableQ(optimal_q(table, gamma), table.states)
    return {"q": q, "policy": GreedyPolicy(q), "provenance": {"method": "value iteration"}}


def _medium(table: TableDynamics, gamma: float, starts: np.ndarray) -> dict[str, Any]:
    """The expert, acting at random just often enough to be worth half way from random to itself."""
    best = optimal_q(table, gamma)
    rows = table_rows(len(best), table.states, table.observation_space, starts)
    greedy = np.eye(best.shape[1])[best.argmax(1)]

    def blend(chance: float) -> np.ndarray:
        return (1 - chance) * greedy + chance / best.shape[1]

    def worth(chance: float) -> float:
        return _policy_values(table, blend(chance), gamma)[rows].mean()

    half_way, low, high = (worth(0) + worth(1)) / 2, 0.0, 1.0
    for _ in range(12):
        chance = (low + high) / 2
        low, high = (chance, high) if worth(chance) > half_way else (low, chance)
    values = _policy_values(table, blend(chance), gamma)
    return {
        "policy": TablePolicy(blend(chance), table.states, always_samples=True),
        "value": TableValue(values, table.states),
        "q": TableQ(_backup(table, values, gamma), table.states),
        "provenance": {"method": "value iteration", "chance_of_a_random_action": chance},
    }


def optimal_q(table: TableDynamics, gamma: float) -> np.ndarray:
    """Q* [states, actions], by value iteration."""
    if not gamma < 1:
        raise ValueError(f"value iteration needs a gamma below 1, not {gamma}")
    values = np.zeros(len(table.probabilities))
    while True:
        q = _backup(table, values, gamma)
        # A relative test, since far from a goal the values that pick the way are tiny.
        if np.allclose(q.max(1), values, rtol=1e-12, atol=1e-200):
            return q
        values = q.max(1)


def _backup(table: TableDynamics, values: np.ndarray, gamma: float) -> np.ndarray:
    future = np.where(table.terminated, 0, values[table.next_states])
    return (table.probabilities * (table.rewards + gamma * future)).sum(-1)


def _policy_values(table: TableDynamics, policy: np.ndarray, gamma: float) -> np.ndarray:
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    chances, count = policy[..., None] * table.probabilities, len(policy)
    rows = np.repeat(np.arange(count), chances[0].size)
    entries = (chances * ~table.terminated).ravel(), (rows, table.next_states.ravel())
    onward = sparse.csc_array(entries, shape=(count, count))
    system = sparse.eye_array(count, format="csc") - gamma * onward
    return spsolve(system, (chances * table.rewards).sum((1, 2)))
