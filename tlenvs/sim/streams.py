"""One random stream per row, so that a row's episodes depend on its own seed alone."""

from collections.abc import Callable, Iterator
from types import EllipsisType
from typing import Any

import numpy as np

Rows = EllipsisType | np.ndarray
"""`...` for a single env or a whole batch, else the sorted indices of some rows of a batch."""

_LOW_BITS = 2**64 - 1
_LEAST_BUFFER = 256


class Streams:
    """The stream of a single env.

    A draw has the shape of `array[rows]`, followed by `size` if that is given. Bounds apply along
    the trailing axis. `uniform` gives the very numbers of `Generator.uniform`.
    """

    def __init__(self) -> None:
        self.generators: list[Any] = [None]
        self.idle: np.ndarray | None = None
        """Rows whose stream a draw over all rows must not advance."""

    def seed(self, row: int, generator: np.random.Generator) -> None:
        """Continue `row` from `generator`."""
        self.generators[row] = generator

    def random(self, size: int | None = None, rows: Rows = ...) -> Any:
        """Uniform on [0, 1)."""
        return self.generators[0].random(size)

    def uniform(self, low: Any, high: Any, size: int | None = None, rows: Rows = ...) -> Any:
        """Uniform on [low, high)."""
        return low + (high - low) * self.random(size, rows)

    def integers(self, high: Any, size: int | None = None, rows: Rows = ...) -> Any:
        """Uniform on 0, ..., high - 1."""
        return np.int64(self.random(size, rows) * high)

    def normal(self, size: int | None = None, rows: Rows = ...) -> Any:
        """Standard normal, by the Box-Muller transform, which takes a fixed number of draws."""
        half = ((size or 1) + 1) // 2
        draws = self.random(2 * half, rows)
        pairs = np.concatenate(_box_muller(draws[..., :half], draws[..., half:]), -1, dtype=float)
        return pairs.T[0] if size is None else pairs[..., :size]

    def uniform_until(
        self, accept: Callable[[np.ndarray], Any], low: Any, high: Any, size: int, rows: Rows = ...
    ) -> np.ndarray:
        """Uniform vectors, each drawn again until `accept` holds for it."""
        while not accept(draw := self.uniform(low, high, size)):
            pass
        return draw

    def each(self, rows: Rows = ...) -> Iterator[tuple[Any, np.random.Generator]]:
        """Each row's index and generator, for draws that must equal another library's. Slow."""
        yield ..., self.generators[0]

    def snapshot(self) -> np.ndarray:
        """The generators' states, six words a row."""
        states = [generator.bit_generator.state for _, generator in self.each()]
        return np.array([_words(state) for state in states], np.uint64)

    def restore(self, words: np.ndarray) -> None:
        """Continue from a `snapshot`."""
        for row, (high, low, step_high, step_low, has_spare, spare) in enumerate(words.tolist()):
            bits = np.random.PCG64(0)
            bits.state = {
                "bit_generator": "PCG64",
                "state": {"state": high << 64 | low, "inc": step_high << 64 | step_low},
                "has_uint32": has_spare,
                "uinteger": spare,
            }
            self.seed(row, np.random.Generator(bits))


class BatchStreams(Streams):
    """The streams of a batch. Numbers are drawn ahead, so that a draw needs no loop over rows."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.generators = [None] * count
        self._all = np.arange(count)
        self._buffer = np.empty((count, 0))
        self._left = np.zeros(count, np.int64)

    def seed(self, row: int, generator: np.random.Generator) -> None:
        self.generators[row] = generator
        self._left[row] = 0

    def random(self, size: int | None = None, rows: Rows = ...) -> Any:
        count = 1 if size is None else size
        if 4 * count > self._buffer.shape[1]:
            self._give_back(self._all)
            # A whole number of such draws, so that none is left over at a refill. Refills are slow,
            # so draws of middling width get more than their share of memory.
            ahead = max(_LEAST_BUFFER // count, 24 if 20 < count <= 64 else 8)
            self._buffer = np.empty((len(self._all), count * ahead))
        index = self._all[rows]
        left = self._left[rows]
        if np.count_nonzero(short := left < count):
            self._refill(index[short])
            left = self._left[rows]
        first = (index + 1) * self._buffer.shape[1] - left
        draws = self._buffer.take(first) if size is None else self._runs(size)[first]
        self._left[rows] -= count if self.idle is None or rows is not ... else count * ~self.idle
        return draws

    def _runs(self, size: int) -> np.ndarray:
        """A view of each run of `size` numbers in the buffer, so that a row's is copied at once."""
        buffer = self._buffer
        return np.ndarray((buffer.size - size + 1, size), float, buffer, strides=(8, 8))

    def uniform_until(
        self, accept: Callable[[np.ndarray], Any], low: Any, high: Any, size: int, rows: Rows = ...
    ) -> np.ndarray:
        index = self._all[rows]
        draws = self.uniform(low, high, size, index)
        while np.count_nonzero(refused := ~accept(draws)):
            draws[refused] = self.uniform(low, high, size, index[refused])
        return draws

    def each(self, rows: Rows = ...) -> Iterator[tuple[Any, np.random.Generator]]:
        index = self._all[rows]
        if self._buffer.size:
            self._give_back(index)
        return ((row, self.generators[row]) for row in index.tolist())

    def _refill(self, index: np.ndarray) -> None:
        self._give_back(index)
        for row in index.tolist():
            self.generators[row].random(out=self._buffer[row])
        self._left[index] = self._buffer.shape[1]

    def _give_back(self, index: np.ndarray) -> None:
        """Rewind the generators over the numbers that were drawn ahead and not used."""
        for row in index[self._left[index] > 0].tolist():
            self.generators[row].bit_generator.advance(-int(self._left[row]))
        self._left[index] = 0


class _Noise(Streams):
    """Draws ahead too, since the transform is slow on a few numbers at a time."""

    def __init__(self) -> None:
        super().__init__()
        self._ahead, self._used = np.empty(0), 0

    def seed(self, row: int, generator: np.random.Generator) -> None:
        super().seed(row, generator)
        self._used = len(self._ahead)

    def random(self, size: Any = None, rows: Rows = ...) -> Any:
        first, count = self._used, size + size % 2
        if first + count > len(self._ahead):
            self._give_back()
            draws = self.generators[0].random(count * max(1, 8 * _LEAST_BUFFER // count))
            self._ahead, first = _make_normal(draws), 0
        self._used = first + count
        return self._ahead[first : first + size]

    def each(self, rows: Rows = ...) -> Iterator[tuple[Any, np.random.Generator]]:
        self._give_back()
        return super().each(rows)

    def _give_back(self) -> None:
        self.generators[0].bit_generator.advance(self._used - len(self._ahead))
        self._used = len(self._ahead)


class _BatchNoise(BatchStreams):
    def random(self, size: Any = None, rows: Rows = ...) -> Any:
        draws = super().random(size + size % 2, rows)
        return draws[:, :size].copy() if size % 2 else draws

    def _refill(self, index: np.ndarray) -> None:
        # In blocks that stay in the cache.
        for block in np.array_split(index, 1 + len(index) * self._buffer.shape[1] // 2**15):
            super()._refill(block)
            self._buffer[block] = _make_normal(self._buffer[block])


def _box_muller(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays of standard normal numbers, from two of uniform ones."""
    # Single precision is several times faster, and its rounding is lost in the noise.
    radius = np.sqrt(-2 * np.log((1 - first).astype(np.float32)))
    angle = (2 * np.pi * second).astype(np.float32)
    return radius * np.cos(angle), radius * np.sin(angle)


def _make_normal(draws: np.ndarray) -> np.ndarray:
    """Turns each two neighbours into normal numbers, so that one draw still gives one number."""
    flat = draws.reshape(-1)
    flat[::2], flat[1::2] = _box_muller(flat[::2], flat[1::2])
    return draws


def streams_for(shape: tuple[int, ...]) -> Streams:
    """Unseeded streams for a single env, `()`, or a batch, `(rows,)`."""
    return BatchStreams(shape[0]) if shape else Streams()


def noise_for(shape: tuple[int, ...]) -> Streams:
    """Streams whose `random(size)` is standard normal: faster than `normal`, for that one use."""
    return _BatchNoise(shape[0]) if shape else _Noise()


def _words(state: Any) -> list[int]:
    if state["bit_generator"] != "PCG64":
        raise ValueError(f"a snapshot needs a PCG64 np_random, not {state['bit_generator']}")
    value, step = state["state"]["state"], state["state"]["inc"]
    halves = [value >> 64, value & _LOW_BITS, step >> 64, step & _LOW_BITS]
    return [*halves, state["has_uint32"], state["uinteger"]]
