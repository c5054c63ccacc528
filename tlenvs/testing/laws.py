"""`check_mapping`: a search for values on which a mapping breaks the laws that it declares."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from random import Random
from typing import Any

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, currently_in_test_context, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from tlenvs.mappings import Mapping
from tlenvs.testing.directions import Direction
from tlenvs.testing.lockstep import Lockstep
from tlenvs.testing.spaces import from_space
from tlenvs.testing.strategies import reachable_states

_LARGEST_ENTRY = 100.0


def check_mapping(
    mapping: Mapping,
    *,
    examples: int = 50,
    tolerance: float = 1e-4,
    reachable: bool = False,
    seed: int = 0,
) -> None:
    """Raise AssertionError, with a shrunk counterexample, if the mapping breaks a law.

    Every direction that it has must land in the other space, treat a batch as its rows and leave
    its input alone. `mapping.preserves` adds round trips, and stepping both domains side by side.

    Args:
        examples: How many values to try on each direction, and how many episodes.
        tolerance: Values agree within `tolerance * (1 + |value|)`.
        reachable: Try only observations that the domain can reach, rather than its whole space.
    """
    __tracebackhide__ = True
    if not isinstance(mapping, Mapping):
        raise TypeError(f"check_mapping takes a Mapping, such as pair.mapping, not {mapping!r}")
    if examples < 1 or not 0 <= tolerance < np.inf:
        raise ValueError("examples must be at least 1, and tolerance finite and not negative")
    directions = [
        direction
        for kind in ("observations", "actions")
        for to in ("source", "target")
        if (direction := Direction(mapping, kind, to, tolerance)).exists
    ]
    if not directions:
        raise AssertionError(f"{mapping} has no function in any direction to check")

    for direction in directions:
        values = (
            reachable_states(direction.domain)
            if reachable and direction.kind == "observations"
            else from_space(direction.origin, limit=_LARGEST_ENTRY)
        )
        if fault := _smallest_fault(values, direction.fault, examples, seed):
            raise AssertionError(fault)
    if mapping.preserves & {"dynamics", "reward"}:
        with mapping.source.make() as source, mapping.target.make() as target:
            lockstep = Lockstep(mapping, directions, {"source": source, "target": target})
            if fault := _smallest_fault(lockstep.episodes(), lockstep.fault, examples, seed):
                raise AssertionError(fault)


def _smallest_fault(
    values: st.SearchStrategy[Any], fault: Callable[[Any], str | None], examples: int, seed: int
) -> str | None:
    # In a thread of its own, since Hypothesis refuses a search inside a user's property test.
    if currently_in_test_context():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(_smallest_fault, values, fault, examples, seed).result()
    search = settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    try:
        smallest = find(values, lambda x: bool(fault(x)), settings=search, random=Random(seed))
    except NoSuchExample:
        return None
    return fault(smallest) or "The mapping gives different results for the same value."
