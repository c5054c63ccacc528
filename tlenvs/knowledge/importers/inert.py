"""Reading pickles, PyTorch's included, as plain descriptions of what they would have built."""

import io
import math
import pickle
import zipfile
from typing import Any

import numpy as np

from tlenvs.knowledge.importers.options import require_plausible

_STORAGE_TYPES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "HalfStorage": "<f2"}


class Inert:
    """Stands in for every class and function, keeping what the pickle passes to it."""

    name = ""

    def __new__(cls, *arguments: Any, **keywords: Any) -> "Inert":
        self = super().__new__(cls)
        self.__dict__.update(arguments=arguments, state=None, items={}, elements=[])
        return self

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self.arguments: tuple[Any, ...]
        self.items: dict[Any, Any]
        self.elements: list[Any]

    def __call__(self, *arguments: Any) -> "Inert":
        return Inert(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def append(self, element: Any) -> None:
        self.elements.append(element)


# The pure-Python unpickler, since the C one sizes a table by a number that the file gives.
class _Unpickler(pickle._Unpickler):
    def find_class(self, module: str, name: str) -> type[Inert]:
        return type("Inert", (Inert,), {"name": name})

    def persistent_load(self, identifier: Any) -> Any:
        return identifier


def read_pickle(data: bytes) -> Any:
    """The pickled value, with an `Inert` in place of each object. No module is imported."""
    return _Unpickler(io.BytesIO(data)).load()


def to_dtype(value: Inert) -> np.dtype:
    """A pickled NumPy dtype, which must be numeric."""
    dtype = np.dtype(str(value.arguments[0])).newbyteorder(value.state[1])
    if dtype.kind not in "biuf":
        raise ValueError(f"it holds an array of {dtype}, where numbers are needed")
    return dtype


def to_array(value: Any) -> np.ndarray:
    """A pickled NumPy array, NumPy scalar or Python number."""
    if isinstance(value, bool | int | float):
        return np.array(value)
    if value.name == "_reconstruct":
        _, shape, dtype, fortran, data = value.state
        order: Any = "F" if fortran else "C"
    elif value.name == "_frombuffer":
        data, dtype, shape, order = value.arguments[:4]
    else:
        (dtype, data), shape, order = value.arguments, (), "C"
    if isinstance(data, Inert):  # Protocol 2 spells bytes as a call that encodes text.
        data = data.arguments[0].encode("latin-1")
    return np.frombuffer(data, to_dtype(dtype)).reshape(shape, order=order)


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """One file of a zip, unless it claims an absurd size."""
    member = archive.getinfo(name)
    require_plausible(member.file_size, min(member.compress_size, archive.start_dir))
    with archive.open(member) as file:
        return file.read(member.file_size)


def read_state_dict(data: bytes) -> dict[str, np.ndarray]:
    """The tensors that `torch.save(module.state_dict())` wrote."""
    if not data.startswith(b"PK"):
        raise ValueError("its weights predate PyTorch 1.6 or are damaged; load and save it again")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        root = archive.namelist()[0].partition("/")[0]
        tensors = read_pickle(read_member(archive, f"{root}/data.pkl"))
        items = tensors if isinstance(tensors, dict) else tensors.items
        return {name: _tensor(archive, root, name, tensor) for name, tensor in items.items()}


def _tensor(archive: zipfile.ZipFile, root: str, name: str, tensor: Inert) -> np.ndarray:
    (_, storage, key, *_), offset, shape, strides = tensor.arguments[:4]
    if storage.name not in _STORAGE_TYPES:
        raise ValueError(f"its tensor {name} is a {storage.name}; only plain MLPs can be read")
    dtype, data = np.dtype(_STORAGE_TYPES[storage.name]), read_member(archive, f"{root}/data/{key}")
    width = dtype.itemsize
    if math.prod(shape) * width > len(data):
        raise ValueError(f"its tensor {name} claims the absurd size {shape}")
    return np.ndarray(shape, dtype, data, offset * width, [width * stride for stride in strides])
