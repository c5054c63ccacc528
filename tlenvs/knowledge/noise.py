"""Random and disturbed actions."""

import numpy as np
from gymnasium import Space, spaces


def random_actions(space: Space, count: int, rng: np.random.Generator) -> np.ndarray:
    """Actions drawn uniformly."""
    shape = (count, *(space.shape or ()))
    if isinstance(space, spaces.Box):
        return rng.uniform(space.low, space.high, shape).astype(space.dtype)
    if isinstance(space, spaces.Discrete):
        return space.start + rng.integers(space.n, size=shape)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start + rng.integers(space.nvec, size=shape)
    if isinstance(space, spaces.MultiBinary):
        return rng.integers(2, size=shape, dtype=np.int8)
    raise ValueError(f"cannot disturb actions in {space}; use a Box or a discrete space")


def noisy_actions(
    actions: np.ndarray, space: Space, noise: float, rng: np.random.Generator
) -> np.ndarray:
    """Box actions plus Gaussian noise of `noise` half-ranges, clipped to the box.

    A discrete action is replaced by a uniform draw with probability `noise`.
    """
    most = np.inf if isinstance(space, spaces.Box) else 1
    if not (0 <= noise <= most and np.isfinite(noise)):
        raise ValueError(f"action noise must be a finite number from 0 to {most}, not {noise}")
    if not noise:
        return actions
    if isinstance(space, spaces.Box):
        bounded = space.bounded_below & space.bounded_above
        half_range = np.where(bounded, space.high / 2 - space.low / 2, 1)
        noisy = actions + noise * half_range * rng.normal(size=actions.shape)
        return noisy.clip(space.low, space.high).astype(actions.dtype)
    replaced = rng.random(actions.shape) < noise
    return np.where(replaced, random_actions(space, len(actions), rng), actions).astype(
        actions.dtype
    )
