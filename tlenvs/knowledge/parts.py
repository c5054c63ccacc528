"""What all parts of a bundle share: a kind to be stored under, and the spaces it serves."""

import copy
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import Space
from numpy.typing import ArrayLike, DTypeLike

KINDS: dict[str, type["Part"]] = {}
"""The class for each kind of stored part. Loading builds these and nothing else."""


class Part:
    """A piece of a bundle.

    A dataclass declared as `class Mine(Part, kind="mine")` can be saved: its fields (arrays,
    numbers, text, other parts, lists of those) are stored and later passed to its constructor.
    """

    kind: ClassVar[str | None] = None
    observation_space: Space | None = None
    action_space: Space | None = None

    def __init_subclass__(cls, kind: str | None = None) -> None:
        cls.kind = kind
        if kind is None:
            return
        owner = KINDS.get(kind, cls)
        if (owner.__module__, owner.__qualname__) != (cls.__module__, cls.__qualname__):
            raise ValueError(f"the kind {kind!r} belongs to {owner.__name__}; choose another")
        KINDS[kind] = cls

    def __repr__(self) -> str:
        held = [value for name, value in vars(self).items() if name in ("network", "networks")]
        return f"{type(self).__name__}({', '.join(map(repr, held))})"

    def bound(self, observation_space: Space, action_space: Space) -> Self:
        """This part, sharing its arrays, reading and giving values of these spaces.

        A bundle binds what it is given. Unbound parts take flat vectors or row numbers.
        """
        part = copy.copy(self)
        part.observation_space, part.action_space = observation_space, action_space
        part.check_spaces(observation_space, action_space)
        return part

    def check_spaces(self, observation_space: Space, action_space: Space) -> None:
        """Raise ValueError if this part cannot serve these spaces."""

    def expect_size(self, what: str, found: int, expected: int) -> None:
        """Raise ValueError if a size of this part is not the one that its spaces call for."""
        if found != expected:
            raise ValueError(
                f"{type(self).__name__} has {found} {what} where its spaces call for {expected}; "
                "use the spaces of the domain that it was made in"
            )


def finite_array(
    name: str, values: ArrayLike, axes: int | None = None, dtype: DTypeLike = np.float32
) -> np.ndarray:
    """A copy of `values`, which must be finite and have this many axes."""
    array = np.array(values, dtype=dtype, order="C")
    if axes is not None and array.ndim != axes:
        raise ValueError(f"{name} must have {axes} axes, not shape {array.shape}")
    require_finite(name, array)
    return array


def finite_arrays(name: str, values: Iterable[Any], axes: int) -> list[np.ndarray]:
    """`finite_array` of each."""
    return [finite_array(f"{name}[{i}]", value, axes) for i, value in enumerate(values)]


def require_finite(name: str, array: np.ndarray) -> None:
    """Raise ValueError, naming the first bad row, if `array` holds NaN or infinity."""
    if array.dtype.kind != "f" or not array.size:
        return
    # One pass shows any bad value, without a mask as long as the data.
    with np.errstate(all="ignore"):
        suspect = not np.isfinite(np.vdot(array, array))
    if suspect and len(bad := np.argwhere(~np.isfinite(np.atleast_1d(array)))):
        row = bad[0, 0]
        raise ValueError(f"NaN or infinity in {name}, first in row {row}; remove or mend it")
