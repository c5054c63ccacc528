"""From an observation back to a state that shows it."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from tlenvs.shifts.stages import Assembly


def is_settable(assembly: Assembly) -> bool:
    """Whether the observations, through all shifts, hold what the simulator needs."""
    simulator = assembly.simulator
    is_whole = set(simulator.observation_names) <= set(assembly.observation_names)
    return simulator.invertible and is_whole


def is_markov(assembly: Assembly) -> bool:
    """Whether an observation fixes what happens next, up to the simulator's own randomness."""
    hidden = assembly.variables or any(stage.state or stage.blurs for stage in assembly.stages)
    return is_settable(assembly) and not (hidden or assembly.simulator.saturates)


def set_state(assembly: Assembly, observations: Any) -> None:
    """Put each row of the simulator into the state that shows its observation."""
    simulator, space = assembly.simulator, assembly.observation_space
    if not (isinstance(space, Box) and len(space.shape) == 1):
        simulator.set_observation(observations)
        return
    observations, names = np.asarray(observations, float), assembly.observation_names
    simulator.set_observation(
        observations[..., [names.index(n) for n in simulator.observation_names]]
    )
    for coordinate in simulator.coordinates.values():
        name = coordinate.observed_as
        if name in names and name not in simulator.observation_names:
            coordinate.position()[...] = observations[..., names.index(name)]
    simulator.moved(...)


def check_settable(assembly: Assembly, observations: Any) -> None:
    """Refuse observations from which no state can be set."""
    if not is_settable(assembly):
        raise ValueError("an observation of this domain does not hold its state; use restore()")
    own = assembly.observation_space.shape
    if own is not None:
        shape = (*assembly.shape, *own)
        if np.shape(observations) != shape or not np.isfinite(observations).all():
            raise ValueError(f"observations must be finite, with shape {shape}")
