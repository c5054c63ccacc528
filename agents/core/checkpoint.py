"""A loop's whole state in one safetensors file: arrays as tensors, the rest as JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from torch import Tensor

from agents.core.part import Part
from tlenvs.files import replacing

FORMAT_VERSION = 1


def save_checkpoint(root: Part, path: Path) -> None:
    arrays: dict[str, np.ndarray] = {}

    def store(value: Tensor | np.ndarray) -> dict[str, str]:
        key = str(len(arrays))
        array = value.detach().cpu().numpy() if isinstance(value, Tensor) else value
        arrays[key] = np.asarray(array, order="C")
        return {"$array": key}

    states = {name: part.state() for name, part in root.named_modules() if isinstance(part, Part)}
    metadata = {"format": str(FORMAT_VERSION), "parts": json.dumps(states, default=store)}
    with replacing(path) as draft:
        save_file(arrays, draft, metadata)


def load_checkpoint(root: Part, path: Path) -> None:
    """Restore `root` and the parts below it, on whichever device they are."""
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            if metadata["format"] != str(FORMAT_VERSION):
                raise ValueError(
                    f"{path} has format {metadata['format']}; upgrade tlenvs to resume"
                )

            def fetch(value: dict[str, Any]) -> Any:
                return file.get_tensor(value["$array"]) if "$array" in value else value

            states = json.loads(metadata["parts"], object_hook=fetch)
        # The root goes first, since its state decides which parts exist.
        root.load_state(states[""])
        for name, part in root.named_modules():
            if name and isinstance(part, Part):
                part.load_state(states[name])
    except (SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise ValueError(
            f"cannot resume from {path}, which is damaged or belongs to another run ({error}); "
            "delete it to train its seeds from the start"
        ) from error
