"""One half of a mapping: that for `"observations"`, or that for `"actions"`."""

from typing import Any, NamedTuple

from tlenvs.domains import Domain
from tlenvs.mappings.maps import Map, Missing


class Sides(NamedTuple):
    """Both directions, and the entries of each side that a round trip loses."""

    to_source: Map
    to_target: Map
    lost_source: tuple[str, ...] = ()
    lost_target: tuple[str, ...] = ()

    def swapped(self) -> "Sides":
        return Sides(self.to_target, self.to_source, self.lost_target, self.lost_source)


def unmatched(kind: str, cause: str) -> Sides:
    """Two directions that raise an error with the cause when they are called."""
    missing = Missing(f"{cause}; write a tlenvs.Mapping, or give derive_mapping its {kind}=")
    return Sides(missing, missing)


def space_of(domain: Domain, kind: str) -> Any:
    return domain.observation_space if kind == "observations" else domain.action_space


def entry_names(domain: Domain, kind: str) -> tuple[str, ...]:
    return domain.observation_names if kind == "observations" else domain.action_names
