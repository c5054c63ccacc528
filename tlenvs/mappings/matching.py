"""Both directions for observations or for actions, from the names of their entries."""

from itertools import product

from gymnasium.spaces import Box, Dict, Discrete, Space

from tlenvs.domains import Domain
from tlenvs.errors import unknown
from tlenvs.mappings.choices import match_choices
from tlenvs.mappings.correspondence import Links, registered_links
from tlenvs.mappings.grids import match_grids
from tlenvs.mappings.maps import Affine, ByKey, Map, unchanged
from tlenvs.mappings.sides import Sides, entry_names, space_of, unmatched
from tlenvs.mappings.vectors import match_vectors


def match(kind: str, source: Domain, target: Domain, links: Links | None = None) -> Sides:
    """Match entries by `links`, or else by the registry's for these robots, and then by name."""
    if links is None and kind == "observations" and (sides := match_grids(source, target)):
        return sides
    if links is None and source.robot != target.robot:
        for ours, theirs in product(_robots(source), _robots(target)):
            if (found := registered_links(kind, ours, theirs)) is not None:
                return match(kind, source, target, found)
            if (found := registered_links(kind, theirs, ours)) is not None:
                return match(kind, target, source, found).swapped()
        if not _are_kin(kind, source, target):
            cause = f"nothing says how the {kind} of {source.robot} and {target.robot} correspond"
            return unmatched(kind, cause)
    links = links or {}
    _check_names(kind, source, target, links)
    spaces = space_of(source, kind), space_of(target, kind)
    if all(isinstance(space, Box) and len(space.shape) == 1 for space in spaces):
        return match_vectors(kind, source, target, links)
    if isinstance(spaces[0], Discrete) and isinstance(spaces[1], Discrete):
        return match_choices(kind, source, target, links)
    if entry_names(source, kind) == entry_names(target, kind) and not links:
        to_source, to_target = _in_place(*spaces[::-1]), _in_place(*spaces)
        if to_source and to_target:
            return Sides(to_source, to_target)
    kinds = " and ".join(f"{type(space).__name__}{space.shape or ''}" for space in spaces)
    return unmatched(kind, f"{kind} in {kinds} cannot be matched by name")


def _in_place(origin: Space, space: Space) -> Map | None:
    """The map between spaces that differ at most in their bounds."""
    if isinstance(origin, Box) and isinstance(space, Box):
        return Affine(space) if origin.shape == space.shape else None
    if origin == space:
        return unchanged
    if isinstance(origin, Dict) and isinstance(space, Dict) and origin.keys() == space.keys():
        maps = {key: found for key in space if (found := _in_place(origin[key], space[key]))}
        return ByKey(maps) if len(maps) == len(space) else None
    return None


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
    linked = [name for link in links.values() for name in link.scales]
    for domain, names in ((target, list(links)), (source, linked)):
        for name in set(names).difference(entry_names(domain, kind)):
            if name not in (known := entry_names(domain.source(), kind)):
                raise unknown(f"entry of {domain.robot}'s {kind}", name, known)
