"""Steps as named fields, stored side by side in one row of float32."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, Self

import torch
from torch import Tensor


class Batch(SimpleNamespace):
    """Tensors that share leading axes, the first of which is the seed.

    A collected step has `obs`, `action` (as executed), `reward`, `next_obs` (the true one, even
    at an episode's end), `terminated` and `truncated` (0 or 1), `time` (steps since the reset),
    `task`, `reward_features`, and a field for each annotation and each extra of the behaviour.
    Relabelling changes `reward` and leaves the env's own in `raw_reward`.
    """

    def replace(self, **fields: Any) -> Self:
        """A batch with these fields added or changed."""
        return type(self)(**(vars(self) | fields))

    def map(self, function: Callable[[Tensor], Tensor]) -> Self:
        return type(self)(**{name: function(field) for name, field in vars(self).items()})


class Layout:
    """Where each field lies in a row. A width of None is a scalar, which has no axis."""

    def __init__(self, widths: Mapping[str, int | None]) -> None:
        self.widths = dict(widths)
        self.columns: dict[str, int | slice] = {}
        self.width = 0
        for name, width in widths.items():
            end = self.width + (1 if width is None else width)
            self.columns[name] = self.width if width is None else slice(self.width, end)
            self.width = end

    def fields(self, rows: Any) -> Batch:
        """Views of the fields of `[..., width]` rows, be they a tensor or an array."""
        return Batch(**{name: rows[..., columns] for name, columns in self.columns.items()})

    def pack(self, batch: Batch) -> Tensor:
        """The rows that hold a batch's fields."""
        fields = [(getattr(batch, name), width) for name, width in self.widths.items()]
        return torch.cat([f[..., None] if width is None else f for f, width in fields], -1)
