"""Tables between two domains' discrete observations, or discrete actions."""

import numpy as np

from tlenvs.domains import Domain
from tlenvs.mappings.correspondence import Links
from tlenvs.mappings.maps import Lookup
from tlenvs.mappings.sides import Sides, entry_names, space_of, unmatched


def match_choices(kind: str, source: Domain, target: Domain, links: Links) -> Sides:
    """Each target choice stands for its link, or else for the source choice of its name."""
    source_names, target_names = entry_names(source, kind), entry_names(target, kind)
    index_of = {name: index for index, name in enumerate(source_names)}
    linked = [next(iter(links[n].scales), "") if n in links else n for n in target_names]
    backward = np.array([index_of.get(name, -1) for name in linked])
    if (backward < 0).all():
        return unmatched(kind, f"the {kind} of {source.id} and {target.id} share no name")
    # Of several choices that stand for one, it becomes its namesake, or else the first.
    forward = np.full(len(source_names), -1)
    for index in np.flatnonzero(backward >= 0):
        if forward[backward[index]] < 0 or linked[index] == target_names[index]:
            forward[backward[index]] = index
    return from_tables(kind, source, target, _with_nearest(forward), _with_nearest(backward))


def from_tables(
    kind: str, source: Domain, target: Domain, forward: np.ndarray, backward: np.ndarray
) -> Sides:
    """The sides for which source choice i becomes `forward[i]`, and the other way `backward`."""
    source_space, target_space = space_of(source, kind), space_of(target, kind)
    return Sides(
        Lookup(backward, target_space, source_space),
        Lookup(forward, source_space, target_space),
        _not_restored(backward[forward], entry_names(source, kind)),
        _not_restored(forward[backward], entry_names(target, kind)),
    )


def _not_restored(round_trip: np.ndarray, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(names[index] for index in np.flatnonzero(round_trip != np.arange(len(names))))


def _with_nearest(table: np.ndarray) -> np.ndarray:
    """A choice without a counterpart (-1) goes where the nearest one in order does."""
    matched = np.flatnonzero(table >= 0)
    return table[matched[np.searchsorted((matched[:-1] + matched[1:]) / 2, np.arange(len(table)))]]
