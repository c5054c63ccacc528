"""The base of everything whose state goes into a checkpoint."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn


class Part(nn.Module):
    """A module whose parameters, buffers and `remembered` attributes survive a restart."""

    remembered: ClassVar[tuple[str, ...]] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        # nn.Module's own attribute handling costs microseconds, which a step does not have.
        if type(value) is not int and isinstance(value, Tensor | nn.Module):
            super().__setattr__(name, value)
        self.__dict__[name] = value

    def state(self) -> dict[str, Any]:
        """This part's own state, without its children's: tensors, arrays and plain data."""
        return self._own_tensors() | {name: getattr(self, name) for name in self.remembered}

    def load_state(self, state: dict[str, Any]) -> None:
        """Take back what `state` gave. Tensors are filled in place, since graphs point at them."""
        for name, tensor in self._own_tensors().items():
            tensor.detach().copy_(torch.as_tensor(state[name]))
        for name in self.remembered:
            setattr(self, name, state[name])

    def _own_tensors(self) -> dict[str, Tensor]:
        return dict(self.named_parameters(recurse=False)) | dict(self.named_buffers(recurse=False))


def writable(tensor: Tensor) -> Any:
    """The cheapest handle for `handle[index] = value`: on the CPU, NumPy's view of the tensor."""
    return tensor.detach().numpy() if tensor.is_cpu else tensor


def filler(tensor: Tensor) -> Callable[[float], object]:
    """Sets a tensor to one number. On CUDA, assigning it would copy, and wait for the device."""
    return tensor.detach().numpy().fill if tensor.is_cpu else tensor.fill_
