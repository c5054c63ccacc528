"""Hypothesis strategies for the values of any Gymnasium space."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

_MOST_DRAWN_ONE_BY_ONE = 64
_LONGEST = 8


def from_space(space: spaces.Space, *, limit: float | None = None) -> st.SearchStrategy[Any]:
    """Values that `space` contains, in its dtype. They are finite, and shrink towards zero.

    Args:
        limit: How far a Box's entries go from zero, or from their bound that is nearest to it.
            By default, as far as the bounds and the dtype allow.
    """
    if limit is not None and not limit > 0:
        raise ValueError(f"limit must be positive or None, not {limit}")

    def part(inner: spaces.Space) -> st.SearchStrategy[Any]:
        return from_space(inner, limit=limit)

    if isinstance(space, spaces.Box):
        return _within(*_finite_bounds(space, limit))
    if isinstance(space, spaces.Discrete):
        first = int(space.start)
        return st.integers(first, first + int(space.n) - 1).map(np.dtype(space.dtype).type)
    if isinstance(space, spaces.MultiDiscrete):
        return _within(space.start, space.start + (space.nvec - 1))
    if isinstance(space, spaces.MultiBinary):
        return _within(np.zeros(space.shape, space.dtype), np.ones(space.shape, space.dtype))
    if isinstance(space, spaces.Dict):
        return st.tuples(*map(part, space.values())).map(
            lambda values: dict(zip(space.keys(), values, strict=True))
        )
    if isinstance(space, spaces.Tuple):
        return st.tuples(*map(part, space.spaces))
    if isinstance(space, spaces.OneOf):
        options = enumerate(space.spaces)
        return st.one_of([st.tuples(st.just(np.int64(i)), part(each)) for i, each in options])
    if isinstance(space, spaces.Text):
        letters = sorted(space.character_set)
        return st.text(letters, min_size=space.min_length, max_size=space.max_length)
    if isinstance(space, spaces.Sequence):
        inner = space.feature_space
        items = st.lists(part(inner), max_size=_LONGEST, min_size=int(space.stack))
        return items.map(lambda values: _stacked(inner, values) if space.stack else tuple(values))
    if isinstance(space, spaces.Space):
        return st.integers(0, 2**32 - 1).map(lambda seed: _sample(space, seed))
    raise TypeError(f"from_space takes a Gymnasium space, not {type(space).__name__}")


def _finite_bounds(space: spaces.Box, limit: float | None) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.nan_to_num(space.low), np.nan_to_num(space.high)
    if limit is None or low.dtype.kind == "b":
        return low, high
    nearest = np.clip(0, low, high).astype(float)
    return (
        np.where(nearest - limit > low, np.maximum(nearest - limit, low).astype(low.dtype), low),
        np.where(nearest + limit < high, np.minimum(nearest + limit, high).astype(low.dtype), high),
    )


def _within(low: np.ndarray, high: np.ndarray) -> st.SearchStrategy[np.ndarray]:
    """Arrays between two finite bounds, drawn in groups of entries that have the same ones."""
    ends, group_of = np.unique(np.stack([low.ravel(), high.ravel()]), axis=1, return_inverse=True)
    groups = [np.flatnonzero(group_of.ravel() == index) for index in range(ends.shape[1])]
    is_large = low.size > _MOST_DRAWN_ONE_BY_ONE

    def assembled(parts: tuple[np.ndarray, ...]) -> np.ndarray:
        value = np.empty(low.size, low.dtype)
        for entries, values in zip(groups, parts, strict=True):
            value[entries] = values
        return value.reshape(low.shape)

    def uniform(seed: int) -> np.ndarray:
        generator = np.random.default_rng(seed)
        if low.dtype.kind != "f":
            return generator.integers(low, high, low.shape, low.dtype, endpoint=True)
        share = generator.random(low.shape)
        return np.clip((1 - share) * low + share * high, low, high).astype(low.dtype)

    dense = st.integers(0, 2**32 - 1).map(uniform)
    if len(groups) > _MOST_DRAWN_ONE_BY_ONE:
        return dense
    # Hypothesis gives most entries of a large array one value, which would hide a swap.
    drawn = st.tuples(
        *(
            arrays(
                low.dtype,
                len(entries),
                elements=_numbers(least, most),
                fill=None if is_large else st.nothing(),
            )
            for entries, (least, most) in zip(groups, ends.T, strict=True)
        )
    ).map(assembled)
    return drawn | dense if is_large else drawn


def _numbers(least: np.generic, most: np.generic) -> st.SearchStrategy[Any]:
    if least.dtype.kind != "f":
        return st.integers(int(least.item()), int(most.item()))
    width: Any = min(64, 8 * least.itemsize)
    # Adding zero turns -0.0, which Hypothesis ranks below 0.0, into 0.0.
    return st.floats(least.item() + 0.0, most.item() + 0.0, width=width, allow_subnormal=False)


def _stacked(space: spaces.Space, values: list[Any]) -> Any:
    empty: Any = create_empty_array(space, len(values))
    return concatenate(space, values, empty)


def _sample(space: spaces.Space, seed: int) -> Any:
    """Graphs and users' own spaces sample themselves, on a copy that leaves their generator be."""
    own = deepcopy(space)
    own.seed(seed)
    return own.sample()
