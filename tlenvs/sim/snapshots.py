"""Snapshots are flat dicts of numeric arrays, whose dotted names tell what each belongs to."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tlenvs.sim.base import Snapshot

GROWING = "history"
"""The last name of an array whose length depends on how far the episode has got."""


def flatten(name: str, value: Any) -> Snapshot:
    """Copies of the arrays in nested dicts and tuples, named `name.key`."""
    if isinstance(value, tuple):
        value = dict(enumerate(value))
    if not isinstance(value, Mapping):
        return {name: np.array(value, order="C")}
    parts = (flatten(f"{name}.{key}", part) for key, part in value.items())
    return {key: array for part in parts for key, array in part.items()}


def section(snapshot: Snapshot, name: str) -> Snapshot:
    """What `flatten(name, ...)` put in."""
    prefix = f"{name}."
    return {k.removeprefix(prefix): v for k, v in snapshot.items() if k.startswith(prefix)}


def check_fit(snapshot: Any, model: Snapshot) -> None:
    """Refuse `snapshot` unless it has the names and shapes of `model`."""
    if not isinstance(snapshot, Mapping):
        raise TypeError(f"restore takes the dict that snapshot() gave, not {type(snapshot)}")
    mend = "take it from an env of the same domain and number of rows"
    if odd := sorted(snapshot.keys() ^ model.keys()):
        fault = "lacks" if odd[0] in model else "has an unexpected"
        raise ValueError(f"the snapshot {fault} {odd[0]!r}; {mend}")
    for name, array in model.items():
        skipped = name.endswith(GROWING)
        if np.shape(snapshot[name])[skipped:] != array.shape[skipped:]:
            shapes = f"has shape {np.shape(snapshot[name])}, not {array.shape}"
            raise ValueError(f"the snapshot's {name!r} {shapes}; {mend}")
