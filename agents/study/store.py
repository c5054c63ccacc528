"""The folder of a run: what was asked for, and a place for each stack of seeds."""

import json
import platform
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock

from tlenvs.files import write_atomically

FORMAT_VERSION = 1
_MANIFEST = "run.json"
# These settings came with a new behaviour. A run from before them resumes with the old one too.
_FORMER_VALUES = {"anchor_weight": 0, "distill_rate": 0}
_WRITTEN = ("agent", "transfer", "scratch", "tensorboard", "curves.csv", "report.html")


def hold(folder: Path) -> AbstractContextManager[Any]:
    """Keep every other command from writing to a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(
            f"another run is writing to {folder}; wait, or use another folder"
        ) from None


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in ("tlenvs", "torch", "gymnasium", "mujoco")}


@contextmanager
def claim(
    folder: Path, manifest: dict[str, Any], defaults: dict[str, dict[str, Any]], overwrite: bool
) -> Iterator[dict[str, Any]]:
    """Hold a folder for one run, and give its manifest: the stored one when resuming.

    Each arm's `defaults` stand for the settings that are newer than the stored run.
    """
    with hold(folder):
        ours = (folder / _MANIFEST).exists()
        present = [folder / name for name in _WRITTEN if (folder / name).exists()]
        if present and not ours:
            raise ValueError(
                f"{present[0]} is not from a run and would be lost; use another folder"
            )
        if ours and not overwrite:
            stored = read_manifest(folder)
            if difference := _difference(stored, json.loads(json.dumps(manifest)), defaults):
                raise ValueError(
                    f"{folder} holds a run with {difference}; use another folder, "
                    "or overwrite it (overwrite=True, --overwrite)"
                )
            yield stored
            return
        for path in present:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        write_manifest(folder, manifest)
        yield manifest


def new_manifest(
    arms: dict[str, Any], stacks: list[tuple[int, ...]], device: str
) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "arms": arms,
        "seeds": [seed for stack in stacks for seed in stack],
        "stacks": stacks,
        "device": device,
        "machine": platform.platform(),
        "versions": versions(),
    }


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    write_atomically(folder / _MANIFEST, json.dumps(manifest, indent=1))


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / _MANIFEST
    if not path.exists():
        raise FileNotFoundError(f"{folder} has no {_MANIFEST}, so it is not the folder of a run")
    return read_versioned(path, FORMAT_VERSION, "use another folder")


def read_versioned(path: Path, newest: int, mend: str) -> dict[str, Any]:
    """A JSON file of ours. `mend` is what to do if it is damaged."""
    try:
        content = json.loads(path.read_bytes())
        newer = content["format"] > newest
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error}); {mend}") from error
    if newer:
        raise ValueError(f"{path} has format {content['format']}; upgrade tlenvs to open it")
    return content


def stack_folder(folder: Path, arm: str, index: int) -> Path:
    return folder / arm / f"stack-{index}"


def _difference(
    stored: dict[str, Any], asked: dict[str, Any], defaults: dict[str, dict[str, Any]]
) -> str | None:
    if list(stored["arms"]) != list(asked["arms"]):
        return f"the arms {', '.join(stored['arms'])}"
    for arm, settings in asked["arms"].items():
        former = {name: old for name, old in _FORMER_VALUES.items() if settings.get(name) == old}
        before = defaults[arm] | former | stored["arms"][arm] | {"seeds": stored["seeds"]}
        for name, value in (settings | {"seeds": asked["seeds"]}).items():
            if name != "differences" and name in before and before[name] != value:
                return f"{name}={before[name]}, not {value}"
        if ("method_code" in before) != ("method_code" in settings):
            return f"another method named {settings['method']}"
    return None
