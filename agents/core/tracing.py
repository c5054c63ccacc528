"""List the tensor operations that a function runs, its backward passes included."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

_LEAVES_THE_DEVICE = (Tensor.numpy, Tensor.tolist, Tensor.__array__, Tensor.cpu)
_NOT_REPLAYABLE = {
    torch.Tag.data_dependent_output: "reads a tensor's value on the host; use torch.where",
    torch.Tag.dynamic_output_shape: "has a shape that depends on data; use a mask or gather",
    torch.Tag.nondeterministic_seeded: "draws random numbers; take them from stack.noise",
}


@dataclass
class Operation:
    """One call of an ATen operator, on the very memory that it read and wrote."""

    op: Any
    args: Sequence[Any]
    kwargs: dict[str, Any]
    made: list[Tensor]
    changed: list[Tensor]

    @property
    def name(self) -> str:
        return self.op.overloadpacket.__name__

    @cached_property
    def inputs(self) -> list[Tensor]:
        return _tensors((self.args, self.kwargs))


def memory_of(tensor: Tensor) -> int:
    """A key that a tensor shares with its views."""
    return tensor.untyped_storage()._cdata


def trace(function: Callable[[], object]) -> list[Operation]:
    """The operations of `function`, views left out. What it changed in place is put back."""
    recorder = _Recorder()
    try:
        with _StayOnDevice(), recorder:
            function()
    finally:
        for tensor, before in reversed(recorder.undo):
            tensor.copy_(before)
    return recorder.operations


class _StayOnDevice(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _LEAVES_THE_DEVICE:
            raise RuntimeError(f"an update or action cannot be replayed: it calls {func.__name__}")
        return func(*args, **kwargs or {})


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.operations: list[Operation] = []
        self.undo: list[tuple[Tensor, Tensor]] = []
        self.own_memory: set[int] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Skipping it would import it, which takes a second.

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if op.is_view or torch.Tag.inplace_view in op.tags:
            return op(*args, **kwargs)
        for tag, reason in _NOT_REPLAYABLE.items():
            if tag in op.tags:
                raise RuntimeError(f"an update or action cannot be replayed: {op} {reason}")
        changed = list(_written(op, args, kwargs))
        outside = [tensor for tensor in changed if memory_of(tensor) not in self.own_memory]
        self.undo += [(_alias(tensor), tensor.detach().clone()) for tensor in outside]
        result = op(*args, **kwargs)
        given = {memory_of(tensor) for tensor in _tensors((args, kwargs))}
        made = [tensor for tensor in _tensors(result) if memory_of(tensor) not in given]
        self.own_memory.update(map(memory_of, made))
        if made or changed:
            recorded = map_tensors(_alias, (args, kwargs, made, changed))
            self.operations.append(Operation(op, *recorded))
        return result


def view_like(tensor: Tensor, storage: torch.UntypedStorage) -> Tensor:
    """A plain tensor that is laid over `storage` as `tensor` is over its own."""
    empty = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
    return empty.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


def _alias(tensor: Tensor) -> Tensor:
    return view_like(tensor, tensor.untyped_storage())


def map_tensors(function: Callable[[Tensor], Any], nested: Any) -> Any:
    """For an operator's arguments. PyTorch's general pytrees would double a capture's time."""
    if isinstance(nested, list | tuple):
        return [map_tensors(function, each) for each in nested]
    if isinstance(nested, dict):
        return {name: map_tensors(function, each) for name, each in nested.items()}
    return function(nested) if isinstance(nested, Tensor) else nested


def _tensors(nested: Any) -> list[Tensor]:
    found: list[Tensor] = []
    map_tensors(found.append, nested)
    return found


def _written(op: Any, args: Any, kwargs: dict[str, Any]) -> Iterator[Tensor]:
    for position, argument in enumerate(op._schema.arguments):
        if argument.alias_info and argument.alias_info.is_write:
            given = args[position] if position < len(args) else kwargs.get(argument.name)
            yield from _tensors(given)
