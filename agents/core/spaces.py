"""Gymnasium's spaces as flat rows of numbers."""

from typing import Any

import numpy as np
from gymnasium import spaces


class Observations:
    """Box and Dict observations flattened as Gymnasium does, and Discrete ones as their index."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        _refuse_unsupported(space)
        self.space = space
        self.states = int(space.n) if isinstance(space, spaces.Discrete) else None
        self.width = 1 if self.states else spaces.flatdim(space)
        self.image: tuple[int, ...] | None = None
        if isinstance(space, spaces.Box) and space.dtype == np.uint8 and len(space.shape) == 3:
            self.image = space.shape

    def rows(self, batch: Any) -> np.ndarray:
        """`[n, width]` from a batch of n observations."""
        if isinstance(self.space, spaces.Discrete):
            return (batch - self.space.start)[:, None]
        return _flatten(self.space, batch)

    def columns(self, key: str) -> slice:
        """Where one entry of a Dict observation lies in a row."""
        assert isinstance(self.space, spaces.Dict)
        keys = list(self.space.keys())
        start = sum(spaces.flatdim(self.space[other]) for other in keys[: keys.index(key)])
        return slice(start, start + spaces.flatdim(self.space[key]))


class Actions:
    """Box actions as flat vectors, and Discrete ones as an index from 0."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        self.space = space
        self.discrete = isinstance(space, spaces.Discrete)
        if isinstance(space, spaces.Discrete):
            self.count, self.width = int(space.n), 1
            self.low, self.high = np.zeros(1), np.full(1, space.n - 1.0)
        elif isinstance(space, spaces.Box) and np.issubdtype(space.dtype or float, np.floating):
            self.count = self.width = space.low.size
            self.low, self.high = space.low.ravel(), space.high.ravel()
        else:
            raise ValueError(
                f"{type(space).__name__} actions ({space}) are not supported; "
                "wrap the env so that its actions are Discrete or a Box of floats"
            )
        self.bounded = bool(np.isfinite([self.low, self.high]).all())

    def for_env(self, rows: np.ndarray) -> np.ndarray:
        """A new batch of the env's actions from `[n, width]`."""
        if isinstance(self.space, spaces.Discrete):
            return rows[:, 0].astype(np.int64) + self.space.start
        actions = rows.astype(self.space.dtype)
        if actions.dtype != rows.dtype:  # A bound rounded to float32 may lie outside the space.
            actions = actions.clip(self.low, self.high)
        return actions.reshape(len(rows), *self.space.shape or ())


def _refuse_unsupported(space: spaces.Space[Any]) -> None:
    if isinstance(space, spaces.Dict):
        for entry in space.values():
            _refuse_unsupported(entry)
    elif not isinstance(space, spaces.Box | spaces.Discrete):
        raise ValueError(
            f"{type(space).__name__} observations are not supported, only Box, Discrete and a Dict "
            "of those; wrap the env in gymnasium.wrappers.FlattenObservation"
        )


def _flatten(space: spaces.Space[Any], batch: Any) -> np.ndarray:
    if isinstance(space, spaces.Box):
        return batch.reshape(len(batch), -1)
    if isinstance(space, spaces.Discrete):
        return batch[:, None] == np.arange(space.start, space.start + space.n)
    assert isinstance(space, spaces.Dict)
    return np.concatenate([_flatten(entry, batch[key]) for key, entry in space.items()], axis=1)
