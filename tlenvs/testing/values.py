"""Comparing, stacking and showing the values of a domain's spaces."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces

from tlenvs.mappings.maps import Chain, Map

_MOST_SHOWN = 6
_HALVINGS = 16


def entries(value: Any) -> np.ndarray:
    """A value's numbers in one row, in the order of their names."""
    return np.concatenate([leaf.ravel() for leaf in leaves(value)])


def leaves(value: Any) -> list[np.ndarray]:
    """The arrays in a value, which may nest dicts and tuples."""
    if isinstance(value, dict | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return [leaf for part in parts for leaf in leaves(part)]
    return [np.asarray(value, dtype=float)]


def call(function: Map, value: Any) -> Any:
    """`function(value)`, which cannot alter `value`."""
    return function(deepcopy(value))


def differing(got: np.ndarray, wanted: np.ndarray, tolerance: float) -> np.ndarray:
    """Which entries differ. Mixing entries spreads the rounding of the largest over all."""
    slack = tolerance * (1 + np.abs(wanted)) + 1e-6 * np.abs(wanted).max(initial=0)
    return ~(np.abs(got - wanted) <= slack)


def labels(space: spaces.Space, names: Sequence[str], size: int) -> list[str]:
    """One name for each of a value's `size` entries."""
    if isinstance(space, spaces.Discrete):
        return ["choice"]
    return list(names) if len(names) == size else [f"entry {index}" for index in range(size)]


def show(space: spaces.Space, names: Sequence[str], value: Any) -> str:
    """A value in few words: its entries that are not zero, by name."""
    if isinstance(space, spaces.Discrete):
        return f"{value} ({names[int(value) - int(space.start)]})"
    numbers = entries(value)
    named = labels(space, names, len(numbers))
    shown = [f"{named[index]} = {numbers[index]:.7g}" for index in np.flatnonzero(numbers)]
    if not shown:
        return "all zeros"
    return some(shown) + " (the rest 0)" * (len(shown) < len(numbers))


def some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_SHOWN} more" if len(items) > _MOST_SHOWN else ""
    return ", ".join(items[:_MOST_SHOWN]) + more


def at_bounds(function: Map, value: Any, space: spaces.Space) -> np.ndarray:
    """For each entry that `function` computes, on its way too: whether it may have been clipped."""
    if isinstance(function, Chain):
        before = at_bounds(function.first, value, function.middle)
        return np.append(before, at_bounds(function.second, call(function.first, value), space))
    return _touching(space, call(function, value))


def _touching(space: spaces.Space, value: Any) -> np.ndarray:
    if isinstance(space, spaces.Dict):
        return np.concatenate([_touching(part, value[key]) for key, part in space.items()])
    if not isinstance(space, spaces.Box):
        return np.zeros(0, bool)
    array = np.asarray(value).astype(space.dtype)
    return ((array <= space.low) | (array >= space.high)).ravel()


def unclipped(function: Map, value: Any, origin: spaces.Space, space: spaces.Space) -> Any:
    """`value`, moved towards the middle of `origin` until `function` no longer clips it."""
    if not isinstance(origin, spaces.Box) or np.dtype(origin.dtype).kind != "f":
        return value
    low, high = np.nan_to_num(origin.low), np.nan_to_num(origin.high)
    has_zero = (low < 0) & (high > 0)
    is_bounded = origin.bounded_below & origin.bounded_above
    middle = np.where(is_bounded & ~has_zero, low / 2 + high / 2, np.clip(0, low, high))
    always = at_bounds(function, middle, space)
    for _ in range(_HALVINGS):
        if not (at_bounds(function, value, space) & ~always).any():
            break
        value = ((value + middle) / 2).astype(origin.dtype)
    return value
