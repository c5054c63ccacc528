"""Linear maps between two domains' vectors of observations, or of actions."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tlenvs.domains import Domain
from tlenvs.mappings.correspondence import Link, Links
from tlenvs.mappings.maps import Affine
from tlenvs.mappings.sides import Sides, entry_names, space_of, unmatched
from tlenvs.shifts import Setup

_RESETS = 64


class _Basis(NamedTuple):
    """A domain's entries are `matrix` @ the named quantities; without one, just those."""

    names: tuple[str, ...]
    matrix: np.ndarray | None = None

    def mixed(self, quantities: np.ndarray) -> np.ndarray:
        return quantities if self.matrix is None else self.matrix @ quantities


def match_vectors(kind: str, source: Domain, target: Domain, links: Links) -> Sides:
    """Each target entry follows its link, or else the source entry of its name."""
    source_space, target_space = space_of(source, kind), space_of(target, kind)
    ours, theirs = _basis(source, kind), _basis(target, kind)
    if ours.names == theirs.names and not links and ours.matrix is theirs.matrix is None:
        return Sides(Affine(source_space), Affine(target_space))

    forward, offset = _linked(theirs.names, ours.names, links)
    if not forward.any():
        return unmatched(kind, f"the {kind} of {source.id} and {target.id} share no entry")
    removed = tuple(name for name in links if name not in theirs.names and kind == "actions")
    if removed:
        # A removed actuator is limp rather than unknown, and those that remain make up for it.
        whole, _ = _linked(theirs.names + removed, ours.names, links)
        backward = _least_squares(whole)[:, : len(forward)]
        forward = _least_squares(backward)
    else:
        backward = _least_squares(forward)

    there = theirs.mixed(_at_rest(target, kind, theirs, forward, offset))
    back = ours.mixed(_at_rest(source, kind, ours, backward, -backward @ offset))
    forward, backward = _mixed(forward, ours, theirs), _mixed(backward, theirs, ours)
    return Sides(
        Affine(source_space, backward, back),
        Affine(target_space, forward, there),
        _not_restored(forward, backward, entry_names(source, kind)),
        _not_restored(backward, forward, entry_names(target, kind)),
    )


def _linked(
    rows: tuple[str, ...], columns: tuple[str, ...], links: Links
) -> tuple[np.ndarray, np.ndarray]:
    column_of = {name: index for index, name in enumerate(columns)}
    matrix, offset = np.zeros((len(rows), len(columns))), np.zeros(len(rows))
    for row, entry in enumerate(rows):
        link = links.get(entry, Link({entry: 1.0}))
        for name in link.scales.keys() & column_of.keys():
            matrix[row, column_of[name]], offset[row] = link.scales[name], link.offset
    return matrix, offset


def _least_squares(matrix: np.ndarray) -> np.ndarray:
    """The way back: entries that follow the same one give their best fit, such as a mean."""
    if np.count_nonzero(matrix, axis=1).max() > 1:
        return np.linalg.pinv(matrix).round(14)
    weights = (matrix**2).sum(axis=0)
    return (matrix / np.where(weights, weights, 1)).T


def _basis(domain: Domain, kind: str) -> _Basis:
    """Follow the shifts that rotate or negate entries, which keep their names all the while."""
    mixtures: dict[str, dict[str, float]] = {}
    for index, shift in enumerate(domain.shifts):
        matrix_for = getattr(shift, f"{kind[:-1]}_matrix", None)
        if matrix_for is None:
            continue
        setups = tuple(each for each in domain.shifts[index + 1 :] if isinstance(each, Setup))
        names = entry_names(replace(domain, shifts=domain.shifts[: index + 1] + setups), kind)
        matrix = matrix_for(len(names))
        matrix = np.linalg.inv(matrix) if kind == "actions" else matrix
        before = [mixtures.get(name, {name: 1.0}) for name in names]
        for name, row in zip(names, matrix, strict=True):
            mixture = mixtures[name] = defaultdict[str, float](float)
            for column in np.flatnonzero(row):
                for quantity, share in before[column].items():
                    mixture[quantity] += row[column] * share
    entries = entry_names(domain, kind)
    if not mixtures:
        return _Basis(entries)
    links = {name: Link(mixtures[name]) for name in entries if name in mixtures}
    names = tuple(dict.fromkeys([*entries, *(n for link in links.values() for n in link.scales)]))
    return _Basis(names, _linked(entries, names, links)[0].round(14))


def _mixed(matrix: np.ndarray, start: _Basis, end: _Basis) -> np.ndarray:
    """A map between named quantities, as a map between the domains' own entries."""
    return end.mixed(matrix if start.matrix is None else matrix @ _least_squares(start.matrix))


def _at_rest(
    domain: Domain, kind: str, basis: _Basis, matrix: np.ndarray, offset: np.ndarray
) -> np.ndarray:
    """`offset`, with the quantities that `matrix` leaves out at rest: limp, or as at the start."""
    unseen: Any = ~matrix.any(axis=1)
    if kind == "actions" or not unseen.any():
        return offset
    rest = _starting_observation(domain)
    rest = rest if basis.matrix is None else _least_squares(basis.matrix) @ rest
    return np.where(unseen, rest, offset)


@lru_cache(maxsize=64)
def _starting_observation(domain: Domain) -> np.ndarray:
    """The mean observation at a reset; exactly zero where only the reset's noise says otherwise."""
    with domain.make() as env:
        starts = np.array([env.reset(seed=seed)[0] for seed in range(_RESETS)], dtype=float)
    mean = starts.mean(axis=0)
    return np.where(np.abs(mean) > 4 * starts.std(axis=0) / np.sqrt(_RESETS), mean, 0)


def _not_restored(there: np.ndarray, back: np.ndarray, names: tuple[str, ...]) -> tuple[str, ...]:
    used = np.flatnonzero(back.any(axis=1))
    error = back[used] @ there
    error[np.arange(len(used)), used] -= 1
    restored = set(used[np.abs(error).max(axis=1) < 1e-9].tolist())
    return tuple(name for index, name in enumerate(names) if index not in restored)
