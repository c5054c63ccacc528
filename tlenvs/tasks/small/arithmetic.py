"""One set of operations, on Python numbers for one env and on arrays for many.

A Python float is some twenty times quicker than a NumPy call, and rounds alike. So a task writes
its equations once, on `self.ops`, and gets the quicker kind.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

_SINGLE = struct.Struct("f")
_NEAR_TIE = 1e-9


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """Operations on values: one number per row."""

    value: Callable[[Any], Any]
    """An array with one entry per row, as a value."""
    constant: Callable[[Any], Any]
    """A number in the form in which it is quickest to combine with values."""
    columns: Callable[[np.ndarray], Any]
    """An array with a trailing axis, as one value for each of its entries."""
    doubles: Callable[[np.ndarray], Any]
    """The same in double precision, for actions."""
    sin: Callable[[Any], Any]
    cos: Callable[[Any], Any]
    sqrt: Callable[[Any], Any]
    exp: Callable[[Any], Any]
    power: Callable[[Any, float], Any]
    """C's `pow`. Gymnasium squares with it, and it can differ from `x * x` in the last bit."""
    single: Callable[[Any], Any]
    """Rounded to single precision."""
    single_square: Callable[[Any], Any]
    """C's `powf(x, 2)`, which likewise is not always the nearest single-precision number."""
    clip: Callable[[Any, Any, Any], Any]
    where: Callable[[Any, Any, Any], Any]
    any: Callable[[Any], Any]


def _numbers(array: np.ndarray) -> Any:
    return array.tolist() if array.ndim == 1 else array.tolist()[0]


def _single(x: float) -> float:
    return _SINGLE.unpack(_SINGLE.pack(x))[0]


def _single_square(x: float) -> float:
    exact = x * x
    square = _single(exact * (1 + _NEAR_TIE))
    return square if square == _single(exact * (1 - _NEAR_TIE)) else float(np.float32(x) ** 2)


def _single_squares(x: np.ndarray) -> np.ndarray:
    """NumPy has no array form of `powf`, so the few squares that lie near a tie go one by one."""
    exact = x * x
    squares = (exact * (1 + _NEAR_TIE)).astype(np.float32)
    for row in (squares != (exact * (1 - _NEAR_TIE)).astype(np.float32)).nonzero()[0].tolist():
        squares[row] = x[row].astype(np.float32) ** 2
    return squares.astype(float)


NUMBERS = Arithmetic(
    value=lambda array: array if type(array) in (int, float) else array.item(),
    constant=float,
    columns=_numbers,
    doubles=_numbers,
    sin=math.sin,
    cos=math.cos,
    sqrt=math.sqrt,
    # NumPy may bring its own, which rounds unlike the C library's.
    exp=lambda x: float(np.exp(x)),
    power=math.pow,
    single=_single,
    single_square=_single_square,
    clip=lambda x, low, high: low if x < low else high if x > high else x,
    where=lambda condition, yes, no: yes if condition else no,
    any=bool,
)

ARRAYS = Arithmetic(
    value=lambda array: array,
    constant=lambda x: np.array(x, float),
    columns=lambda array: array.tolist() if array.ndim == 1 else array.T,
    doubles=lambda array: array.T.astype(float),
    sin=np.sin,
    cos=np.cos,
    sqrt=np.sqrt,
    exp=np.exp,
    power=np.float_power,
    single=lambda x: np.asarray(x, np.float32).astype(float),
    single_square=_single_squares,
    clip=lambda x, low, high: np.minimum(np.maximum(x, low), high),
    where=np.where,
    any=np.count_nonzero,
)
