"""Teachers for the small domains, worked out when asked for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tlenvs.knowledge import rollouts
from tlenvs.knowledge.bundle import Bundle
from tlenvs.knowledge.dynamics import TableDynamics
from tlenvs.knowledge.experts import PlannedQ, ScriptedPolicy, erring, plan_of
from tlenvs.knowledge.policies import GreedyPolicy, Policy, TablePolicy
from tlenvs.knowledge.simulated import table_of
from tlenvs.knowledge.tables import table_rows
from tlenvs.knowledge.values import TableQ, TableValue

if TYPE_CHECKING:
    from tlenvs.domains import Domain

_GAMMA = 0.99
_STARTS = 32
_EPISODES = 256


def solve(domain: "Domain", quality: str) -> Bundle | None:
    """A teacher from the domain's exact table, or else its planner or its script; else None."""
    with domain.make() as env:
        single: Any = env.unwrapped
        gamma, table = getattr(single, "gamma", _GAMMA), table_of(domain)
        if table is not None:
            starts = np.array([env.reset(seed=seed)[0] for seed in range(_STARTS)])
            parts = _expert(table, gamma) if quality == "expert" else _medium(table, gamma, starts)
        elif hasattr(single, "planned_q") and plan_of(domain) is not None:
            q = PlannedQ(domain)
            parts = {"q": q, "policy": GreedyPolicy(q), "provenance": {"method": single.planner}}
        elif hasattr(single, "expert_action"):
            parts = {"policy": ScriptedPolicy(domain), "provenance": {"method": "scripted"}}
        else:
            return None
    bundle = Bundle(domain=domain, gamma=gamma, source_steps=0, **parts)
    if table is None and quality == "medium":
        bundle = _erring(bundle, domain)
    return bundle.replace(measured_return=_mean_return(bundle.policy, domain, seed=0))


def _mean_return(policy: Policy, domain: "Domain", seed: int) -> float:
    return rollouts.evaluate(policy, domain, _EPISODES, seed, widest=_EPISODES).mean()


def _half_way_chance(worth: Callable[[float], float], halvings: int) -> float:
    """The chance of a random action at which `worth` is half way from that at 1 to that at 0."""
    half_way, low, high = (worth(0) + worth(1)) / 2, 0.0, 1.0
    for _ in range(halvings):
        chance = (low + high) / 2
        low, high = (chance, high) if worth(chance) > half_way else (low, chance)
    return chance


def _erring(expert: Bundle, domain: "Domain") -> Bundle:
    """The medium teacher where no table gives values: its returns are measured instead."""

    def worth(chance: float) -> float:
        # Other episodes than those on which its return is reported.
        return _mean_return(erring(expert.policy, chance), domain, seed=_EPISODES)

    chance = _half_way_chance(worth, 7)
    provenance = expert.provenance | {"chance_of_a_random_action": chance}
    return expert.replace(policy=erring(expert.policy, chance), q=None, provenance=provenance)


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

    chance = _half_way_chance(worth, 12)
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
