"""Observations of grid worlds that differ in size, or are mirrored: corner goes to corner."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from tlenvs.domains import Domain, task_of
from tlenvs.mappings.choices import from_tables
from tlenvs.mappings.correspondence import Link
from tlenvs.mappings.sides import Sides
from tlenvs.mappings.vectors import match_vectors


def grid_view(domain: Domain) -> Any:
    """What the domain shows of its grid, or None if it is no grid world."""
    from tlenvs.tasks.small.rooms import GridWorld

    if not issubclass(task_of(domain.robot, domain.definition)[0], GridWorld):
        return None
    simulator: Any = domain.simulator()
    return simulator.view


def match_grids(source: Domain, target: Domain) -> Sides | None:
    """The sides for observations, or None where names alone will do, or must."""
    ours, theirs = grid_view(source), grid_view(target)
    if ours is None or theirs is None:
        return None
    if (ours.walls.shape, ours.mirrored) == (theirs.walls.shape, theirs.mirrored):
        return None
    if isinstance(ours.space, Discrete) and isinstance(theirs.space, Discrete):
        tables = _cell_table(ours, theirs), _cell_table(theirs, ours)
        return from_tables("observations", source, target, *tables)
    if not ours.names[0] == theirs.names[0] == "row":
        return None
    last = np.maximum(np.array([ours.walls.shape, theirs.walls.shape]) - 1, 1)
    down, across = (last[1] / last[0]).tolist()
    column = Link({ours.names[1]: across})
    if ours.mirrored != theirs.mirrored:
        column = Link({ours.names[1]: -across}, float(last[1, 1]))
    links = {"row": Link({"row": down}), theirs.names[1]: column}
    return match_vectors("observations", source, target, links)


def _cell_table(start: Any, end: Any) -> np.ndarray:
    places = np.unravel_index(start.cell(np.arange(start.walls.size)), start.walls.shape)
    moved = tuple(map(_stretched, places, start.walls.shape, end.walls.shape))
    return end.show(np.ravel_multi_index(moved, end.walls.shape))


def _stretched(index: np.ndarray, before: int, after: int) -> np.ndarray:
    """Only an edge goes to an edge: a teacher that saw its goal too early would stop short."""
    inner = 1 + (2 * index - 1) * (after - 2) // (2 * max(before - 2, 1))
    return np.select(
        [index == 0, index == before - 1], [0, after - 1], inner.clip(0, max(after - 2, 0))
    )
