"""The laws of one direction of a mapping. Each returns what is wrong for a value, or None."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces

from tlenvs.mappings import Mapping
from tlenvs.mappings.maps import Missing
from tlenvs.mappings.sides import entry_names, space_of
from tlenvs.testing.values import (
    at_bounds,
    call,
    differing,
    entries,
    labels,
    leaves,
    show,
    some,
    unclipped,
)


class Direction:
    """The function that takes a mapping's observations or actions `to` its source or target."""

    def __init__(self, mapping: Mapping, kind: str, to: str, tolerance: float) -> None:
        self.kind, self.to, self.tolerance = kind, to, tolerance
        self.side = "target" if to == "source" else "source"
        prefix = "obs" if kind == "observations" else "action"
        self.name, self.back_name = f"{prefix}_to_{to}", f"{prefix}_to_{self.side}"
        self.function, self.back = getattr(mapping, self.name), getattr(mapping, self.back_name)
        self.domain, other = getattr(mapping, self.side), getattr(mapping, to)
        self.origin, self.space = space_of(self.domain, kind), space_of(other, kind)
        self.origin_names, self.names = entry_names(self.domain, kind), entry_names(other, kind)
        self.lost_here = getattr(mapping.loses, f"{self.side}_{kind}")
        self.lost_there = getattr(mapping.loses, f"{to}_{kind}")
        self.exists = not isinstance(self.function, Missing)
        self.can_return = self.exists and not isinstance(self.back, Missing)
        self.round_trips = self.can_return and kind in mapping.preserves

    def fault(self, value: Any) -> str | None:
        """The first law that `value` shows to be broken."""
        given = deepcopy(value)
        try:
            result = self.function(given)
        except Exception as error:
            return self._report(f"raises {error!r}", value)
        if not np.array_equal(entries(given), entries(value)):
            return self._report("changes its input", value, "Work on a copy.")
        if outside := _outside(self.space, self.names, result):
            what = f"does not land in the {self.to}'s space"
            return self._report(what, value, outside)
        return self._batch_fault(value) or (self._trip_fault(value) if self.round_trips else None)

    def mismatch(self, got: Any, wanted: Any, *, returned: bool) -> str | None:
        """Where two values differ, lost entries aside: mapped ones, or `returned` ones."""
        space, names, lost = (
            (self.origin, self.origin_names, self.lost_here)
            if returned
            else (self.space, self.names, self.lost_there)
        )
        ours, theirs = entries(got), entries(wanted)
        if ours.shape != theirs.shape:
            return f"it has {ours.size} entries, not {theirs.size}"
        if isinstance(space, spaces.Discrete):
            is_fine = got == wanted or names[int(wanted) - int(space.start)] in lost
            return None if is_fine else f"it is {got}, not {show(space, names, wanted)}"
        wrong = np.flatnonzero(differing(ours, theirs, self.tolerance))
        named = labels(space, names, len(ours))
        found = [
            f"{named[i]} is {ours[i]:.7g}, not {theirs[i]:.7g}"
            for i in wrong
            if named[i] not in lost
        ]
        return some(found) or None

    def _batch_fault(self, value: Any) -> str | None:
        rows = [value, _simplest(self.origin, value)]
        results = np.array([entries(call(self.function, row)) for row in rows])
        for order in (np.array([0, 1, 0]), np.array([[0, 1, 1], [1, 0, 0]])):
            what = f"does not treat a batch with leading axes {order.shape} as its rows"
            mend = "Index the last axis, as in x[..., 0]."
            batch = _picked(rows, order)
            try:
                got = leaves(call(self.function, batch))
            except Exception as error:
                return self._report(what, value, f"It raises {error!r}. {mend}")
            if any(leaf.shape[: order.ndim] != order.shape for leaf in got):
                return self._report(what, value, f"It gives shape {got[0].shape}. {mend}")
            flat = np.concatenate([leaf.reshape(*order.shape, -1) for leaf in got], axis=-1)
            wanted = results[order]
            if flat.shape != wanted.shape or differing(flat, wanted, self.tolerance).any():
                return self._report(what, value, f"A row's result depends on the batch. {mend}")
        return None

    def _trip_fault(self, value: Any) -> str | None:
        what = f"is not undone by {self.back_name}"
        value = unclipped(self.function, value, self.origin, self.space)
        there = call(self.function, value)
        try:
            returned = call(self.back, there)
        except Exception as error:
            return self._report(what, value, f"{self.back_name} raises {error!r}.")
        wrong = self.mismatch(returned, value, returned=True)
        if wrong is None:
            return None
        is_clipped = at_bounds(self.function, value, self.space).any()
        if is_clipped and entries(returned).size == entries(value).size:
            # Any value with the same image is then a fair way back.
            again = entries(call(self.function, returned))
            if not differing(again, entries(there), self.tolerance).any():
                return None
        mend = f"If that is meant, declare it in loses={{'{self.side}_{self.kind}': [...]}}."
        return self._report(what, value, f"Back in the {self.side}, {wrong}.\n  {mend}")

    def _report(self, what: str, value: Any, detail: str = "") -> str:
        shown = show(self.origin, self.origin_names, value)
        return f"{self.name} {what}.\n  For the {self.side}'s {self.kind[:-1]}: {shown}\n  {detail}"


def _outside(space: spaces.Space, names: tuple[str, ...], value: Any) -> str | None:
    """Why `value` is not in `space`. Floats of another width count as their rounded value."""
    if not isinstance(space, spaces.Box):
        is_scalar = isinstance(value, np.ndarray) and not value.ndim
        return (
            None
            if (value[()] if is_scalar else value) in space
            else f"{value!r} is not in {space}."
        )
    array = np.asarray(value)
    if array.shape != space.shape:
        return f"It gives shape {array.shape}, and the space has {space.shape}."
    if not np.can_cast(array.dtype, np.dtype(space.dtype), "same_kind"):
        return f"It gives {array.dtype}, and the space holds {space.dtype}."
    array = (array.astype(space.dtype) if array.dtype.kind == "f" else array).ravel()
    low, high = space.low.ravel(), space.high.ravel()
    wrong = np.flatnonzero(~(np.isfinite(array) & (low <= array) & (array <= high)))
    named = labels(space, names, array.size)
    found = [f"{named[i]} is {array[i]:.7g}, outside {low[i]:.7g} to {high[i]:.7g}" for i in wrong]
    return f"{some(found)}. Is a clip missing?" if found else None


def _simplest(space: spaces.Space, value: Any) -> Any:
    """Another row for a batch."""
    if isinstance(space, spaces.Box):
        return np.clip(0, space.low, space.high).astype(space.dtype)
    return space.start if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) else value


def _picked(rows: list[Any], order: np.ndarray) -> Any:
    """The batch whose rows are `rows[order]`."""
    if isinstance(rows[0], dict):
        return {key: _picked([row[key] for row in rows], order) for key in rows[0]}
    if isinstance(rows[0], tuple):
        return tuple(_picked(list(parts), order) for parts in zip(*rows, strict=True))
    return np.stack(rows)[order]
