"""The `data` file of a Stable-Baselines3 zip: JSON, with pickles inside it."""

import base64
import math
import pickle
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tlenvs.knowledge.importers.inert import Inert, read_pickle, to_array
from tlenvs.knowledge.importers.options import require_plausible

_UNREADABLE = (AttributeError, EOFError, LookupError, TypeError, ValueError, pickle.PickleError)


def unpickled(entry: dict[str, Any]) -> Any:
    """The inert form of a `:serialized:` entry."""
    return read_pickle(base64.b64decode(entry[":serialized:"]))


def saved_array(entry: Any) -> np.ndarray | None:
    """The array that an entry holds, if it is one."""
    with suppress(*_UNREADABLE):
        return to_array(unpickled(entry))
    return None


def training_return(data: dict[str, Any]) -> float | None:
    """The mean return of the last training episodes, exploration noise included."""
    with suppress(*_UNREADABLE, ZeroDivisionError):
        returns = [
            float(to_array(info["r"])) for info in unpickled(data["ep_info_buffer"]).elements
        ]
        return sum(returns) / len(returns)
    return None


def saved_space(entry: dict[str, Any]) -> Space:
    """A space, exactly from its pickle, or else from the rounded text that stands beside that."""
    with suppress(*_UNREADABLE):
        return _pickled_space(unpickled(entry))
    kind = entry[":type:"].rstrip("'>").rpartition(".")[2]
    if kind == "Discrete":
        return spaces.Discrete(int(entry["n"]), start=int(entry.get("start", 0)))
    if kind != "Box":
        raise ValueError(f"its {kind} space cannot be read; save the model again")
    shape = tuple(entry["_shape" if "_shape" in entry else "shape"])
    require_plausible(math.prod(shape), 0)
    low, high = _printed(entry["low"], shape, -np.inf), _printed(entry["high"], shape, np.inf)
    return spaces.Box(
        low.astype(entry["dtype"]), high.astype(entry["dtype"]), shape, entry["dtype"]
    )


def _printed(text: str, shape: tuple[int, ...], if_elided: float) -> np.ndarray:
    if "..." in text:
        return np.full(shape, if_elided)
    return np.array(text.replace("[", " ").replace("]", " ").split(), float).reshape(shape)


def _pickled_space(space: Inert) -> Space:
    state = space.state
    match space.name:
        case "Box":
            low, high = to_array(state["low"]), to_array(state["high"])
            return spaces.Box(low, high, low.shape, low.dtype.type)
        case "Discrete":
            start = int(to_array(state.get("start", 0)))
            return spaces.Discrete(int(to_array(state["n"])), start=start)
        case "MultiDiscrete":
            return spaces.MultiDiscrete(to_array(state["nvec"]))
        case "MultiBinary":
            return spaces.MultiBinary(state["n"])
        case "Dict":
            parts = state["spaces"] if isinstance(state["spaces"], dict) else state["spaces"].items
            return spaces.Dict([(key, _pickled_space(part)) for key, part in parts.items()])
    raise ValueError(f"unknown space {space.name}")
