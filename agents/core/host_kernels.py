"""The quickest call that does a traced operation's work in the memory that it was given.

NumPy's calls cost a fifth of PyTorch's, and its matrix products are up to twice as fast on AMD
processors. PyTorch keeps the large element-wise operations and everything unusual.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.core.tracing import Operation, memory_of

Kernels = list[Callable[[], object]]

_SMALL = 4096
_FASTER_AT_ANY_SIZE = {"tanh", "exp", "log"}
_COMPARISONS: dict[str, Any] = {
    "eq": np.equal,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "lt": np.less,
}
_UFUNCS: dict[str, Any] = _COMPARISONS | {
    "abs": np.abs,
    "add": np.add,
    "div": np.divide,
    "exp": np.exp,
    "log": np.log,
    "logical_and": np.logical_and,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "mul": np.multiply,
    "neg": np.negative,
    "reciprocal": np.reciprocal,
    "sqrt": np.sqrt,
    "sub": np.subtract,
    "tanh": np.tanh,
}


def kernels_for(operation: Operation) -> Kernels:
    """Calls without arguments that together do `operation`."""
    results = operation.made + operation.changed
    if len(results) == 1 and all(tensor.numel() for tensor in operation.inputs):
        name = operation.name.removesuffix("_")
        kernels = _with_numpy(name, operation.args, operation.kwargs, results[0])
        if kernels:
            return kernels
    return [_with_torch(operation)]


def _with_numpy(name: str, args: Sequence[Any], kwargs: dict[str, Any], out: Tensor) -> Kernels:
    small = out.numel() <= _SMALL
    match name, args:
        case ("_to_copy" | "clone", (source,)) | ("copy", (_, source)) if small:
            return [partial(np.copyto, out.numpy(), source.numpy(), "unsafe")]
        case _ if kwargs:
            return []
        case "bmm", (left, right):
            return [_product(left, right, out)]
        case "baddbmm", (bias, left, right) if memory_of(bias) != memory_of(out):
            add = _ufunc("add", (out, bias), out) or [partial(out.add_, bias)]
            return [_product(left, right, out), *add]
        case "index_select", (source, axis, index) if source.is_contiguous():
            return [partial(source.numpy().take, index.numpy(), axis, out.numpy(), "clip")]
        case "cat", (pieces, axis):
            return [partial(np.concatenate, [piece.numpy() for piece in pieces], axis, out.numpy())]
        case "argmax", (source, axis, *keep) if small:
            return [partial(source.numpy().argmax, axis, out.numpy(), keepdims=any(keep))]
        case "where", (condition, chosen, other) if small:
            fill = partial(np.copyto, out.numpy(), other.numpy())
            return [fill, partial(np.copyto, out.numpy(), chosen.numpy(), where=condition.numpy())]
        case "relu", (source,):
            return _ufunc("maximum", (source, 0), out)
        case "rsub", (source, other):
            return _ufunc("sub", (other, source), out)
        case "pow", (source, int() | float() as power) if power in (1, 2):
            return _ufunc("mul", (source, source if power == 2 else 1), out)
        case "clamp", (source, low, high) if high is not None:
            if low is None:
                return _ufunc("minimum", (source, high), out)
            first = _ufunc("maximum", (source, low), out)
            second = _ufunc("minimum", (out, high), out)
            return first + second if first and second else []
    return _ufunc(name, args, out) if name in _UFUNCS else []


def _product(left: Tensor, right: Tensor, out: Tensor) -> Callable[[], object]:
    if left.shape[-1] == 1:  # NumPy has no fast path for an outer product.
        return partial(torch.mul, left, right, out=out)
    return partial(np.matmul, left.numpy(), right.numpy(), out.numpy())


def _ufunc(name: str, args: Sequence[Any], out: Tensor) -> Kernels:
    ufunc = _UFUNCS[name]
    dtypes = {arg.dtype for arg in args if isinstance(arg, Tensor)}
    if name not in _COMPARISONS:
        dtypes.add(out.dtype)
    # The two libraries promote mixed types differently.
    if len(dtypes) > 1 or len(args) != ufunc.nin:
        return []
    if out.numel() > _SMALL and name not in _FASTER_AT_ANY_SIZE:
        return []
    (dtype,) = dtypes
    if not dtype.is_floating_point and any(isinstance(arg, float) for arg in args):
        return []
    operands = [torch.as_tensor(arg, dtype=dtype).numpy() for arg in args]
    return [partial(ufunc, *operands, out=out.numpy())]


def _with_torch(operation: Operation) -> Callable[[], object]:
    op, args, kwargs = operation.op, operation.args, operation.kwargs
    if not operation.made:
        return partial(op, *args, **kwargs)
    wanted = _signature(op)
    for overload in op.overloadpacket.overloads():
        variant = getattr(op.overloadpacket, overload)
        outs = [argument.name for argument in variant._schema.arguments if argument.is_out]
        complete = len(outs) == len(operation.made) == len(op._schema.returns)
        if complete and _signature(variant) == wanted and "[]" not in str(op._schema.returns):
            return partial(variant, *args, **kwargs, **dict(zip(outs, operation.made, strict=True)))

    def compute_and_copy() -> None:
        result = op(*args, **kwargs)
        tensors = [result] if isinstance(result, Tensor) else [t for t in result if t is not None]
        for out, tensor in zip(operation.made, tensors, strict=True):
            out.copy_(tensor)

    return compute_and_copy


def _signature(op: Any) -> list[tuple[str, str]]:
    return [(arg.name, str(arg.type)) for arg in op._schema.arguments if not arg.is_out]
