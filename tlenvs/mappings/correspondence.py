"""Which entries of two robots are the same quantity, where their names do not say."""

from collections.abc import Mapping
from math import isfinite
from typing import Any, NamedTuple

from tlenvs import registry
from tlenvs.errors import unknown
from tlenvs.plain import is_number

_KEYS = ("source", "target", "observations", "actions")
_LINK_KEYS = ("from", "scale", "offset")


class Link(NamedTuple):
    """A target entry is a weighted sum of source entries, plus `offset`; of none, it is at rest."""

    scales: dict[str, float]
    offset: float = 0.0


Links = dict[str, Link]
"""By the target entry's name."""


def parse_links(data: Mapping[str, Any]) -> Links:
    """Links from their plain form: a name, `{from:, scale:, offset:}` or None for each entry."""
    if not isinstance(data, Mapping):
        raise ValueError(f"links must map target entries to source entries, not {data!r}")
    return {entry: _link(entry, given) for entry, given in data.items()}


def _link(entry: str, given: Any) -> Link:
    if given is None:
        return Link({})
    fields = given if isinstance(given, Mapping) else {"from": given}
    for key in fields:
        if key not in _LINK_KEYS:
            raise unknown(f"key in the link for {entry}:", key, _LINK_KEYS)
    origin, scale, offset = (
        fields.get("from", entry),
        fields.get("scale", 1),
        fields.get("offset", 0),
    )
    weights = {origin: 1} if isinstance(origin, str) else origin
    factors: list[Any] = [scale, *weights.values()] if isinstance(weights, Mapping) else [None]
    if not (all(is_number(x) and isfinite(x) for x in [*factors, offset]) and all(factors)):
        raise ValueError(
            f"the link for {entry} must be a source entry's name, or {{from: a name or weights by"
            f" name, scale: a non-zero number, offset: a number}}, not {given!r}"
        )
    return Link({name: float(scale * weight) for name, weight in weights.items()}, float(offset))


def check_entry(entry: Mapping[str, Any]) -> None:
    """Refuse an entry of a registry's `mappings` list that is not well formed."""
    for key in entry:
        if key not in _KEYS:
            raise unknown("key of a mapping", key, _KEYS)
    for kind in ("observations", "actions"):
        parse_links(entry.get(kind) or {})


def registered_links(kind: str, source: str, target: str) -> Links | None:
    """What the registry's latest entry for these two robots says of `kind`, if it has one."""
    for entry in reversed(registry.mappings):
        if (entry["source"], entry["target"]) == (source, target):
            check_entry(entry)
            return parse_links(entry.get(kind) or {})
    return None
