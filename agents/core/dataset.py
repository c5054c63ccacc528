"""The Data part of an offline phase."""

from collections.abc import Callable, Mapping

import numpy as np

from agents.core.agent import Data
from agents.core.batch import Batch, Layout
from agents.core.exchange import Exchange
from agents.core.stack import Stack


class Dataset(Data):
    """Fixed rows for each seed, which `make(seed)` gives as named `[rows, ...]` arrays.

    `make` runs when the phase starts, and again on resuming, so it must be repeatable.
    """

    def __init__(
        self, stack: Stack, batch: int, make: Callable[[int], Mapping[str, np.ndarray]]
    ) -> None:
        super().__init__()
        self.stack, self.make = stack, make
        self.noise = stack.noise("dataset", "fine", batch)

    def load(self) -> None:
        made = [self.make(seed) for seed in self.stack.seeds]
        self.layout = Layout({n: a.shape[1] if a.ndim > 1 else None for n, a in made[0].items()})
        tables = [np.column_stack(list(fields.values())) for fields in made]
        sizes = np.array([[len(table)] for table in tables])
        self.table = self.stack.tensor(np.concatenate(tables))
        self.sizes = self.stack.tensor(sizes).long()
        self.first_rows = self.sizes.cumsum(0) - self.sizes

    def sample(self) -> Batch:
        rows = (self.noise() * self.sizes).long() + self.first_rows
        return self.layout.fields(self.table.index_select(0, rows.flatten()).view(*rows.shape, -1))

    def open(self, exchange: Exchange) -> None:
        self.load()

    def add(self) -> None:
        """The rows are fixed."""
