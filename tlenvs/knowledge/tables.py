"""Which row of a table an observation stands for."""

import math
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tlenvs.knowledge.parts import Part, require_finite
from tlenvs.knowledge.spaces import as_array, indices


def table_rows(count: int, states: np.ndarray | None, space: Space | None, obs: Any) -> np.ndarray:
    """The row of each observation: that of the nearest of `states`, or else its own number.

    The entries of a MultiDiscrete or of a Tuple of Discretes count in row-major order.
    """
    if states is not None:
        return _nearest(np.asarray(states), obs if space is None else as_array(space, obs))
    if space is None or isinstance(space, spaces.Discrete):
        return indices(obs, count, 0 if space is None else space.start)
    axes = _axes(space)
    entries = obs if isinstance(space, spaces.Tuple) else np.moveaxis(as_array(space, obs), -1, 0)
    chosen = [indices(entry, *axis) for entry, axis in zip(entries, axes, strict=True)]
    return np.asarray(np.ravel_multi_index(chosen, [size for size, _ in axes]))


def table_observations(states: np.ndarray | None, space: Space | None, rows: np.ndarray) -> Any:
    """The observation of each row: the inverse of `table_rows`."""
    if states is not None:
        return np.asarray(states).take(rows, axis=0)
    if space is None or isinstance(space, spaces.Discrete):
        return rows + (0 if space is None else space.start)
    sizes, starts = zip(*_axes(space), strict=True)
    entries = np.stack(np.unravel_index(rows, sizes), axis=-1) + starts
    return tuple(np.moveaxis(entries, -1, 0)) if isinstance(space, spaces.Tuple) else entries


def check_rows(owner: Part, count: int, states: np.ndarray | None, space: Space) -> None:
    """Raise ValueError unless a table of `count` rows covers the space."""
    if states is None:
        owner.expect_size("rows", count, math.prod(size for size, _ in _axes(space)))
    else:
        require_finite("states", as_array(space, states, "states"))
        owner.expect_size("rows", count, len(states))


def _axes(space: Space) -> list[tuple[int, int]]:
    """The size and first value of each discrete entry."""
    if isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim == 1:
        return list(zip(space.nvec.tolist(), space.start.tolist(), strict=True))
    parts = space.spaces if isinstance(space, spaces.Tuple) else [space]
    axes = [(int(part.n), int(part.start)) for part in parts if isinstance(part, spaces.Discrete)]
    if len(axes) != len(parts):
        raise ValueError(f"a table over {space} needs states=, the observation of each row")
    return axes


def _nearest(states: np.ndarray, obs: Any) -> np.ndarray:
    obs = np.asarray(obs, np.float64)
    leading = obs.shape[: obs.ndim - states.ndim + 1]
    states = states.reshape(len(states), -1).astype(np.float64)
    obs, half_norms = obs.reshape(-1, states.shape[1]), 0.5 * (states**2).sum(1)
    chunks = np.array_split(obs, 1 + len(obs) * len(states) // 2**20)
    return np.concatenate([(x @ states.T - half_norms).argmax(1) for x in chunks]).reshape(leading)
