"""Which entries of two robots are the same quantity, where their names do not say."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tlenvs import registry
from tlenvs.errors import unknown

_KEYS = ("source", "target", "observations", "actions")


class Link(NamedTuple):
    """A target entry is `scale` × the source entry `name`, plus `offset`."""

    name: str
    scale: float = 1.0
    offset: float = 0.0


Links = dict[str, Link | None]
"""By the target entry's name. None says that an entry has no counterpart, despite its name."""


def parse_links(data: Mapping[str, Any]) -> Links:
    """Links from their plain form: a name, `{from:, scale:, offset:}` or None for each entry."""
    if not isinstance(data, Mapping):
        raise ValueError(f"links must map target entries to source entries, not {data!r}")
    return {entry: _link(entry, given) for entry, given in data.items()}


def _link(entry: str, given: Any) -> Link | None:
    if given is None:
        return None
    fields = given if isinstance(given, Mapping) else {"from": given}
    for key in fields:
        if key not in ("from", "scale", "offset"):
            raise unknown(f"key in the link for {entry}:", key, ("from", "scale", "offset"))
    name, scale, offset = fields.get("from", entry), fields.get("scale", 1), fields.get("offset", 0)
    are_numbers = all(isinstance(x, int | float) and np.isfinite(x) for x in (scale, offset))
    if not (isinstance(name, str) and are_numbers and scale):
        raise ValueError(
            f"the link for {entry} must be a source entry's name, or"
            f" {{from: name, scale: non-zero number, offset: number}}, not {given!r}"
        )
    return Link(name, float(scale), float(offset))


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
