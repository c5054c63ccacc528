"""Batches of Dict observations as structured arrays, which index by row as well as by key."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tlenvs.knowledge.parts import Part


@dataclass(eq=False, repr=False)
class Entries(Part, kind="entries"):
    """A structured array as it is stored: a column for each key."""

    keys: list[str]
    columns: list[Any]


def as_records(values: Any) -> np.ndarray:
    """`values` as an array. A dict of columns becomes a structured one, with its keys sorted."""
    if isinstance(values, Entries):
        values = dict(zip(values.keys, values.columns, strict=True))
    if not isinstance(values, Mapping):
        return np.asarray(values)
    if not values or not all(isinstance(key, str) and key for key in values):
        raise ValueError(f"Dict observations need keys that are names, not {list(values)}")
    columns = {key: as_records(values[key]) for key in sorted(values)}
    rows = {key: column.shape[:1] for key, column in columns.items()}
    if len(set(rows.values())) > 1 or () in rows.values():
        raise ValueError(f"each key of the observations needs one row per step, not {rows}")
    layout = [(key, column.dtype, column.shape[1:]) for key, column in columns.items()]
    records = np.empty(next(iter(rows.values())), layout)
    for key, column in columns.items():
        records[key] = column
    return records


def leaves(column: np.ndarray) -> Iterator[np.ndarray]:
    """Views of the plain arrays in a structured one; a plain array is its own only leaf."""
    if column.dtype.names is None:
        yield column
    for key in column.dtype.names or ():
        yield from leaves(column[key])


def row_shape(column: np.ndarray) -> Any:
    """The shape of one row or, if it is structured, of each of its keys."""
    keys = column.dtype.names
    return column.shape[1:] if keys is None else tuple((k, row_shape(column[k])) for k in keys)


def space_shape(space: Space) -> Any:
    """The `row_shape` of a space's values; None if they are no arrays."""
    if not isinstance(space, spaces.Dict):
        return space.shape
    shapes = tuple((key, space_shape(space[key])) for key in sorted(space))
    return None if any(shape is None for _, shape in shapes) else shapes
