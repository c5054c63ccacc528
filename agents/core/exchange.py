"""The two buffers through which a step passes between the envs and the networks."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from agents.core.batch import Layout
from agents.core.part import Part
from agents.core.stack import Stack


class Link(Part):
    """A `[seeds, rows, width]` tensor on the device, and its twin `host` in NumPy.

    On the CPU they are one piece of memory, and nothing is copied.
    """

    def __init__(self, stack: Stack, rows: int, width: int) -> None:
        super().__init__()
        self.tensor = nn.Buffer(stack.zeros(rows, width))
        self.apart = not self.tensor.is_cpu
        self._twin: Tensor = self.tensor.detach()
        if self.apart:
            self._twin = torch.zeros(self.tensor.shape, pin_memory=self.tensor.is_cuda)
        self.host = self._twin.numpy().reshape(stack.size * rows, width)

    def upload(self) -> None:
        # The host writes again only after a download, which waits for this copy.
        if self.apart:
            self.tensor.copy_(self._twin, non_blocking=True)

    def download(self) -> None:
        if self.apart:
            self._twin.copy_(self.tensor)

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state(state)
        self.download()


class Exchange(Part):
    """Up go the step just taken and the observation to act on; down comes the decision."""

    def __init__(self, stack: Stack, envs: int, layout: Layout, decided: Mapping[str, int]) -> None:
        super().__init__()
        self.layout, self.decision_layout = layout, Layout(decided)
        now = {"step": layout.width, "obs": layout.widths["obs"], "time": None}
        self.upward = Layout(now)
        self.up = Link(stack, envs, self.upward.width)
        self.down = Link(stack, envs, self.decision_layout.width)
        self.now = self.upward.fields(self.up.tensor)
        self.decision = self.decision_layout.fields(self.down.tensor)
