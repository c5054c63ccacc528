"""Hypothesis strategies for shifts, domains, pairs and the states that a domain can reach."""

from collections.abc import Iterable
from copy import deepcopy
from functools import lru_cache
from typing import Any

from hypothesis import strategies as st

from tlenvs import registry
from tlenvs.domains import Domain, domain
from tlenvs.errors import unknown
from tlenvs.pairs import Pair, pair
from tlenvs.shifts import Shift

Names = str | Iterable[str] | None


def domains(robots: Names = None, families: Names = None) -> st.SearchStrategy[Domain]:
    """Registered domains at any level, of all or the given robots and families."""
    return st.sampled_from(_listed(robots, families)).map(
        lambda each: domain(each[0], level=each[1])
    )


def pairs(robots: Names = None, families: Names = None) -> st.SearchStrategy[Pair]:
    """Each of `domains` as a target and, unless `families` is given, the named pairs."""
    by_id = domains(robots, families).map(pair)
    wanted = _chosen("robot", robots, registry.robots)
    named = [
        name
        for name, listed in registry.pairs.items()
        if families is None and _robot_of(listed["target"]) in wanted
    ]
    return by_id | st.sampled_from(named).map(pair) if named else by_id


def shifts(robot: str = "HalfCheetah", families: Names = None) -> st.SearchStrategy[Shift]:
    """Shifts that apply to `robot`: the levels of its families, and amounts between them."""
    listed = [each for each in _listed(robot, families) if each[1]]

    @st.composite
    def drawn(draw: st.DrawFn) -> Shift:
        id, level = draw(st.sampled_from(listed))
        shift = domain(id, level=level).shifts[-1]
        others = [domain(id, level=each).shifts[-1].arguments for each in registry.LEVELS]
        arguments = shift.arguments
        for name in shift.amounts:
            values: list[Any] = [each.get(name) for each in others]
            if all(isinstance(value, float) for value in values):
                arguments[name] = draw(st.floats(min(values), max(values)))
        return shift.from_arguments(arguments)

    return drawn()


def reachable_states(
    domain: Domain, *, max_steps: int = 50, snapshots: bool = False
) -> st.SearchStrategy[Any]:
    """Observations that random actions reach within `max_steps`, short of the episode's end.

    With `snapshots`, the whole states instead, for `env.unwrapped.restore`. They shrink towards
    the reset.
    """
    if max_steps < 0:
        raise ValueError(f"max_steps must be at least 0, not {max_steps}")

    @lru_cache(maxsize=1)
    def made() -> tuple[Any, Any]:
        return domain.make(), deepcopy(domain.action_space)

    def reach(seed: int, steps: int, hold: int) -> Any:
        env, actions = made()
        actions.seed(seed)
        observation, _ = env.reset(seed=seed)
        state = env.unwrapped.snapshot() if snapshots else observation
        for step in range(steps):
            # Holding an action goes further from the start than jitter does.
            if step % hold == 0:
                action = actions.sample()
            observation, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                break
            state = env.unwrapped.snapshot() if snapshots else observation
        return state

    return st.builds(reach, st.integers(0, 2**16), st.integers(0, max_steps), st.integers(1, 10))


def _listed(robots: Names, families: Names) -> list[tuple[str, str | None]]:
    wanted = _chosen("robot", robots, registry.robots)
    entries = [entry for entry in registry.entries.values() if entry.robot in wanted]
    if families is not None:
        kept = _chosen("family", families, {entry.family for entry in entries if entry.family})
        entries = [entry for entry in entries if entry.family in kept]
    return [
        (entry.id, level)
        for entry in entries
        for level in (registry.LEVELS if entry.family else [None])
    ]


def _chosen(kind: str, names: Names, known: Iterable[str]) -> set[str]:
    known = sorted(known)
    chosen = set(known if names is None else [names] if isinstance(names, str) else names)
    for name in chosen.difference(known):
        raise unknown(kind, name, known)
    return chosen


def _robot_of(reference: Any) -> str:
    return registry.entry(reference if isinstance(reference, str) else reference["id"]).robot
