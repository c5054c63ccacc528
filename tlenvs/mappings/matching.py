"""Both directions for observations or for actions, from the names of their entries."""

from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from tlenvs.domains import Domain
from tlenvs.errors import unknown
from tlenvs.mappings.correspondence import Link, Links, registered_links
from tlenvs.mappings.maps import Affine, Lookup, Map, Missing, unchanged

_RESETS = 64


class Sides(NamedTuple):
    """The half of a mapping that is about observations, or about actions."""

    to_source: Map
    to_target: Map
    lost_source: tuple[str, ...] = ()
    lost_target: tuple[str, ...] = ()

    def swapped(self) -> "Sides":
        return Sides(self.to_target, self.to_source, self.lost_target, self.lost_source)


def space_of(domain: Domain, kind: str) -> Space:
    return domain.observation_space if kind == "observations" else domain.action_space


def entry_names(domain: Domain, kind: str) -> tuple[str, ...]:
    return tuple(domain.observation_names if kind == "observations" else domain.action_names)


def match(kind: str, source: Domain, target: Domain, links: Links | None = None) -> Sides:
    """Match entries by `links`, or else by the registry's for these robots, and then by name."""
    if links is None and source.robot != target.robot:
        for ours, theirs in product(_robots(source), _robots(target)):
            if (found := registered_links(kind, ours, theirs)) is not None:
                return match(kind, source, target, found)
            if (found := registered_links(kind, theirs, ours)) is not None:
                return match(kind, target, source, found).swapped()
        if not _are_kin(kind, source, target):
            cause = f"nothing says how the {kind} of {source.robot} and {target.robot} correspond"
            return _no_match(kind, cause)
    links = links or {}
    _check_names(kind, source, target, links)
    source_names, target_names = entry_names(source, kind), entry_names(target, kind)
    spaces: tuple[Any, Any] = space_of(source, kind), space_of(target, kind)
    if all(isinstance(space, Box) and len(space.shape) == 1 for space in spaces):
        return _match_vectors(kind, source, target, links)
    if isinstance(spaces[0], Discrete) and isinstance(spaces[1], Discrete):
        return _match_choices(kind, spaces[0], spaces[1], source_names, target_names, links)
    if source_names == target_names and not links:
        if all(isinstance(space, Box) for space in spaces) and spaces[0].shape == spaces[1].shape:
            return Sides(Affine(spaces[0]), Affine(spaces[1]))
        if spaces[0] == spaces[1]:
            return Sides(unchanged, unchanged)
    kinds = " and ".join(f"{type(space).__name__}{space.shape or ''}" for space in spaces)
    return _no_match(kind, f"{kind} in {kinds} cannot be matched by name")


def _robots(domain: Domain) -> list[str]:
    """Its robot and, for a user's own, the built-in one that it is like."""
    like = domain.definition.get("like") if domain.definition else None
    return [domain.robot, like] if like else [domain.robot]


def _are_kin(kind: str, source: Domain, target: Domain) -> bool:
    """Whether one robot has all of the other's entries. A few names in common may be chance."""
    ours, theirs = (set(entry_names(domain.source(), kind)) for domain in (source, target))
    return ours <= theirs or theirs <= ours


def _check_names(kind: str, source: Domain, target: Domain, links: Links) -> None:
    """Refuse a mistyped name, which would otherwise pass for an entry that a shift removed."""
    linked = [link.name for link in links.values() if link]
    for domain, names in ((target, list(links)), (source, linked)):
        for name in set(names).difference(entry_names(domain, kind)):
            if name not in (known := entry_names(domain.source(), kind)):
                raise unknown(f"entry of {domain.robot}'s {kind}", name, known)


def _no_match(kind: str, cause: str) -> Sides:
    missing = Missing(f"{cause}; write a tlenvs.Mapping, or give derive_mapping its {kind}=")
    return Sides(missing, missing)


def _match_vectors(kind: str, source: Domain, target: Domain, links: Links) -> Sides:
    source_names, target_names = entry_names(source, kind), entry_names(target, kind)
    source_space, target_space = (cast(Box, space_of(each, kind)) for each in (source, target))
    source_basis, target_basis = _basis(source, kind), _basis(target, kind)
    if source_names == target_names and not links and source_basis is target_basis is None:
        return Sides(Affine(source_space), Affine(target_space))

    column = {name: index for index, name in enumerate(source_names)}
    forward = np.zeros((len(target_names), len(source_names)))
    offset = np.zeros(len(target_names))
    for row, name in enumerate(target_names):
        link = links.get(name, Link(name))
        if link is not None and link.name in column:
            forward[row, column[link.name]], offset[row] = link.scale, link.offset
    if not forward.any():
        return _no_match(kind, f"the {kind} of {source.id} and {target.id} share no entry")

    # Several entries that follow one map back to their least-squares fit, such as two legs' mean.
    present = (forward**2).sum(axis=0)
    weights = present.copy()
    if kind == "actions":
        # A removed actuator counts in that mean as limp, and those that remain make up for it.
        for name, link in links.items():
            if link is not None and name not in target_names and link.name in column:
                weights[column[link.name]] += link.scale**2
    backward = (forward / np.where(weights, weights, 1)).T
    forward = forward * (weights / np.where(present, present, 1))

    there = _at_rest(target, kind, target_basis, ~forward.any(axis=1), offset)
    back = _at_rest(source, kind, source_basis, ~backward.any(axis=1), -backward @ offset)
    forward, there = _in_bases(forward, there, source_basis, target_basis)
    backward, back = _in_bases(backward, back, target_basis, source_basis)
    return Sides(
        Affine(source_space, backward, back),
        Affine(target_space, forward, there),
        _not_restored(backward @ forward, source_names),
        _not_restored(forward @ backward, target_names),
    )


class _Basis(NamedTuple):
    """A domain's entries are `matrix` @ the quantities that name them, plus `offset`."""

    matrix: np.ndarray
    offset: np.ndarray


def _basis(domain: Domain, kind: str) -> _Basis | None:
    return None


def _in_bases(
    matrix: np.ndarray, offset: np.ndarray, start: _Basis | None, end: _Basis | None
) -> tuple[np.ndarray, np.ndarray]:
    """A map between named quantities, as a map between the domains' own entries."""
    if start is not None:
        matrix = matrix @ np.linalg.pinv(start.matrix)
        offset = offset - matrix @ start.offset
    if end is not None:
        matrix, offset = end.matrix @ matrix, end.matrix @ offset + end.offset
    return matrix, offset


def _at_rest(
    domain: Domain, kind: str, basis: _Basis | None, unseen: Any, offset: np.ndarray
) -> np.ndarray:
    """`offset` with each unseen entry at rest: a limp actuator, or the robot's starting pose."""
    if kind == "actions" or not unseen.any():
        return offset
    rest = _starting_observation(domain)
    if basis is not None:
        rest = np.linalg.pinv(basis.matrix) @ (rest - basis.offset)
    return np.where(unseen, rest, offset)


@lru_cache(maxsize=64)
def _starting_observation(domain: Domain) -> np.ndarray:
    """The mean observation at a reset; exactly zero where only the reset's noise says otherwise."""
    with domain.make() as env:
        starts = np.array([env.reset(seed=seed)[0] for seed in range(_RESETS)], dtype=float)
    mean = starts.mean(axis=0)
    return np.where(np.abs(mean) > 4 * starts.std(axis=0) / np.sqrt(_RESETS), mean, 0)


def _not_restored(round_trip: np.ndarray, names: tuple[str, ...]) -> tuple[str, ...]:
    restored = np.isclose(round_trip, np.eye(len(names)), rtol=0, atol=1e-9).all(axis=1)
    return tuple(name for name, is_back in zip(names, restored, strict=True) if not is_back)


def _match_choices(
    kind: str,
    source_space: Discrete,
    target_space: Discrete,
    source_names: tuple[str, ...],
    target_names: tuple[str, ...],
    links: Links,
) -> Sides:
    index_of = {name: index for index, name in enumerate(source_names)}
    linked = (links.get(name, Link(name)) for name in target_names)
    backward = np.array([index_of.get(link.name, -1) if link else -1 for link in linked])
    if (backward < 0).all():
        return _no_match(kind, f"the {kind} of the two domains share no name")
    forward = np.full(len(source_names), -1)
    counterparts, first_of_each = np.unique(backward, return_index=True)
    forward[counterparts[counterparts >= 0]] = first_of_each[counterparts >= 0]
    forward, backward = _with_nearest(forward), _with_nearest(backward)
    return Sides(
        Lookup(backward, target_space, source_space),
        Lookup(forward, source_space, target_space),
        tuple(name for i, name in enumerate(source_names) if backward[forward[i]] != i),
        tuple(name for i, name in enumerate(target_names) if forward[backward[i]] != i),
    )


def _with_nearest(table: np.ndarray) -> np.ndarray:
    """A choice without a counterpart (-1) goes where the nearest one in order does."""
    matched = np.flatnonzero(table >= 0)
    return table[matched[np.searchsorted((matched[:-1] + matched[1:]) / 2, np.arange(len(table)))]]
