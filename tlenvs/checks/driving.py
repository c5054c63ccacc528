"""Random actions that get a robot somewhere, and the comparison of what comes back."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete

TOLERANCE = 1e-6
"""Action limits and costs are in single precision, whose rounding is no difference."""


def held_actions(space: Space[Any], random: np.random.Generator) -> Iterator[Any]:
    """Endless actions of `space`, each held for some steps, and often at the ends of their range.

    Fresh noise at each step would only shake a robot on the spot.
    """
    space = copy.deepcopy(space)
    space.seed(int(random.integers(2**31)))
    while True:
        action = space.sample()
        if isinstance(space, Box) and space.is_bounded() and random.random() < 0.5:
            action = np.where(random.random(space.shape) < 0.5, space.low, space.high)
        longest = 4 if isinstance(space, Discrete) else 12
        yield from [action] * int(random.integers(1, longest))


def alike(first: Any, second: Any, tolerance: float = TOLERANCE) -> bool:
    """Whether two numbers, arrays, or dicts or tuples of them, agree to a relative `tolerance`."""
    if isinstance(first, dict):
        same_keys = isinstance(second, dict) and first.keys() == second.keys()
        return same_keys and all(alike(first[key], second[key], tolerance) for key in first)
    if isinstance(first, tuple | list):
        same_length = isinstance(second, tuple | list) and len(first) == len(second)
        return same_length and all(map(alike, first, second, [tolerance] * len(first)))
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape:
        return False
    if (first == second).all():
        return True
    if not (first.dtype.kind == second.dtype.kind == "f"):
        return False
    return bool((abs(first - second) <= tolerance * (1 + abs(first))).all())
