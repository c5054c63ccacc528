"""Random streams that no two seeds, purposes or rows share."""

import math
import zlib
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from agents.core.part import Part, writable

NoiseKind = Literal["normal", "uniform", "fine"]

_NUMBERS_PER_BLOCK = 1 << 15


def stream(seed: int, purpose: str, row: int = 0) -> np.random.Generator:
    """The generator of one seed, for one purpose."""
    return np.random.default_rng(np.random.SeedSequence([seed, zlib.crc32(purpose.encode()), row]))


def env_seeds(seeds: Sequence[int], purpose: str, rows: int) -> list[int]:
    """Reset seeds for `rows` envs of each seed, seed by seed."""
    return [
        int(stream(seed, purpose, row).integers(2**31)) for seed in seeds for row in range(rows)
    ]


class Streams(Part):
    """One generator for each seed, for draws made on the host."""

    def __init__(self, seeds: Sequence[int], purpose: str) -> None:
        super().__init__()
        self.generators = [stream(seed, purpose) for seed in seeds]

    def state(self) -> dict[str, Any]:
        return {"generators": [generator.bit_generator.state for generator in self.generators]}

    def load_state(self, state: dict[str, Any]) -> None:
        for generator, saved in zip(self.generators, state["generators"], strict=True):
            generator.bit_generator.state = saved


class Noise(Streams):
    """A fixed `[seeds, *shape]` buffer, refilled after each graph that has read it.

    "fine" is uniform in double precision, which picking evenly among a million rows needs.
    """

    def __init__(
        self,
        seeds: Sequence[int],
        purpose: str,
        kind: NoiseKind,
        shape: tuple[int, ...],
        device: torch.device,
        readers: list["Noise"],
    ) -> None:
        super().__init__(seeds, purpose)
        self.kind = kind
        self.readers = readers
        # The depth ignores the number of seeds, so a seed draws the same numbers in any stack.
        self.depth = max(1, _NUMBERS_PER_BLOCK // math.prod(shape))
        dtype = torch.float64 if kind == "fine" else torch.float32
        self.block = torch.empty((len(seeds), self.depth, *shape), dtype=dtype, device=device)
        self.value = torch.empty((len(seeds), *shape), dtype=dtype, device=device)
        self._block, self._value = writable(self.block), writable(self.value)
        self._draw_block()

    def forward(self) -> Tensor:
        if self not in self.readers:
            self.readers.append(self)
        return self.value

    def advance(self) -> None:
        """Put fresh numbers in the buffer."""
        if self.position + 1 == self.depth:
            self._draw_block()
        else:
            self._show(self.position + 1)

    def state(self) -> dict[str, Any]:
        return self._before_block | {"position": self.position}

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state(state)
        self._draw_block()
        self._show(state["position"])

    def _draw_block(self) -> None:
        self._before_block = super().state()
        drawn = np.empty(self.block.shape, np.float64 if self.kind == "fine" else np.float32)
        for generator, out in zip(self.generators, drawn, strict=True):
            draw: Any = generator.standard_normal if self.kind == "normal" else generator.random
            draw(dtype=drawn.dtype, out=out)
        self.block.copy_(torch.from_numpy(drawn))
        self._show(0)

    def _show(self, position: int) -> None:
        self.position = position
        self._value[...] = self._block[:, position]
