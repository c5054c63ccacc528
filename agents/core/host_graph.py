"""The CPU's counterpart of a CUDA graph: a traced function as a flat list of kernel calls.

Small networks spend their time in Python, autograd and the allocator. A replay has none of them.
"""

from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor

from agents.core.host_kernels import kernels_for
from agents.core.tracing import Operation, map_tensors, memory_of, trace, view_like

_READ_ONLY_A_SHAPE = {"empty_like", "full_like", "ones_like", "zeros_like", "new_zeros", "new_ones"}


def capture_on_host(function: Callable[[], object]) -> Callable[[], None]:
    """A function with the same effect on the tensors that existed before it ran."""
    operations = _reuse_memory(_without_unused(_without_constants(trace(function))))
    kernels = [kernel for operation in operations for kernel in kernels_for(operation)]

    def replay() -> None:
        for kernel in kernels:
            kernel()

    return replay


def _without_constants(operations: list[Operation]) -> list[Operation]:
    """Drop what gives the same result every time; the trace has left that result in place."""
    changed = {memory_of(tensor) for operation in operations for tensor in operation.changed}
    constant: set[int] = set()
    kept = []
    for operation in operations:
        made = set(map(memory_of, operation.made))
        reads = [] if operation.name in _READ_ONLY_A_SHAPE else operation.inputs
        if operation.changed or made & changed or not constant.issuperset(map(memory_of, reads)):
            kept.append(operation)
        else:
            constant |= made
    return kept


def _without_unused(operations: list[Operation]) -> list[Operation]:
    """Drop what nothing reads, such as a loss of which only the gradient is needed."""
    temporary = {memory_of(tensor) for operation in operations for tensor in operation.made}
    needed: set[int] = set()
    kept = []
    for operation in reversed(operations):
        written = set(map(memory_of, operation.made + operation.changed))
        if written & needed or written - temporary:
            needed.update(map(memory_of, operation.inputs))
            kept.append(operation)
    return kept[::-1]


def _reuse_memory(operations: list[Operation]) -> list[Operation]:
    """Give each result the memory most recently finished with, which is still in the cache."""
    last_use = {
        memory_of(tensor): position
        for position, operation in enumerate(operations)
        for tensor in operation.inputs + operation.made
    }
    free: dict[int, list[torch.UntypedStorage]] = defaultdict(list)
    home: dict[int, torch.UntypedStorage] = {}

    def moved(tensor: Tensor) -> Tensor:
        return view_like(tensor, home[memory_of(tensor)]) if memory_of(tensor) in home else tensor

    result = []
    for position, operation in enumerate(operations):
        for tensor in operation.made:
            spare = free[tensor.untyped_storage().nbytes()]
            home[memory_of(tensor)] = spare.pop() if spare else tensor.untyped_storage()
        parts = operation.args, operation.kwargs, operation.made, operation.changed
        result.append(Operation(operation.op, *map_tensors(moved, parts)))
        for memory in map(memory_of, operation.inputs + operation.made):
            if memory in home and last_use[memory] == position:
                storage = home.pop(memory)
                free[storage.nbytes()].append(storage)
    return result
