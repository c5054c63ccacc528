"""The table of several teachers' values by state, action and goal, and its low-rank factors."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

from agents.core.spaces import Observations
from agents.methods.representation._weights import weights_of
from tlenvs import Bundle, Domain, Pair

LEAST_SPREAD = 1e-9
_NOISE = 0.5
_MOST_ROUNDS, _SETTLED = 500, 1e-5


def goal_of(domain: Domain, target: Domain) -> np.ndarray:
    """What tells a task from the others: its `goal`, if it has one, then its reward weights."""
    engine = domain.engine((2,))
    simulator: Any = engine.simulator
    with closing(simulator):
        goal = simulator.p.goal if "goal" in simulator.parameters else ()
        if hasattr(simulator, "goal_place"):
            goal = simulator.goal_place()
        if "goal" in simulator.parameters and np.ndim(goal) > np.ndim(
            simulator.parameters["goal"].default
        ):
            raise ValueError(f"{domain.id} draws a goal for each episode; give it a fixed one")
    return np.concatenate([np.ravel(goal), weights_of(domain, target.reward_names)])


def unreadable_goal(pair: Pair) -> str | None:
    """Why the target's goal vector would not say how its task differs from the sources'."""
    try:
        *goals, wanted = (goal_of(each, pair.target) for each in (*pair.sources, pair.target))
    except ValueError as error:
        return str(error)
    if any(len(goal) != len(wanted) for goal in goals):
        return "the sources' goals and the target's have different lengths; use one kind of goal"
    differs, varies = ~np.isclose(goals, wanted), np.std(goals, 0) > LEAST_SPREAD
    if (differs & ~varies).any():
        return (
            "the target differs in a goal coordinate or reward weight that all the sources share; "
            "add a source that varies it"
        )
    twins = (own for own, row in zip(pair.by_source(), differs, strict=True) if not row.any())
    if not varies.any() or any(each.part == "R" for own in twins for each in own.differences):
        return (
            "it knows a task by its goal and reward weights, and those do not tell the target from "
            "the sources; use sources that differ in them, or another method"
        )
    return None


def value_table(
    teachers: Sequence[Bundle], observations: Observations, steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The states of the teachers' noisy episodes, Q as [states, actions, goals], and its mask.

    A table knows nothing of a state that its teacher does not visit. A network is asked about all.
    """
    rows, tables = [], []
    for teacher in teachers:
        recorded = teacher.original.record(steps=steps, noise=_NOISE).observations
        obs = teacher.mapping_from_original.obs_to_target(recorded)
        rows.append(observations.rows(obs))
        tables.append(np.stack([each.q.all(obs) for each in teachers], -1))  # type: ignore[attr-defined]
    states, first, place = np.unique(np.concatenate(rows), True, True, axis=0)
    seen = np.full((len(states), 1, len(teachers)), not observations.states)
    seen[place.ravel(), 0, np.repeat(range(len(rows)), list(map(len, rows)))] = True
    return states, np.concatenate(tables)[first], seen


def factorise(table: np.ndarray, seen: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Factors with `left @ right.T ≈ table` where it is `seen`; `right` has a mean square of one.

    Each round fills the missing entries from the best approximation of that rank so far.
    """
    seen, goals = np.broadcast_to(seen, table.shape), table.shape[-1]
    filled = np.where(seen, table, table[seen].mean()).astype(np.float64)
    for _ in range(_MOST_ROUNDS):
        flat = filled.reshape(-1, goals)
        right = np.linalg.eigh(flat.T @ flat)[1][:, ::-1][:, :rank]
        before, filled = filled, np.where(seen, table, filled @ right @ right.T)
        if abs(filled - before).max() <= _SETTLED * abs(filled).max():
            break
    return filled @ right / np.sqrt(goals), right * np.sqrt(goals)
