"""A bundle on disk: a JSON manifest and one safetensors file, each under a checksum."""

import hashlib
import json
import re
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from tlenvs.files import replacing, write_atomically
from tlenvs.knowledge.cache import digest_of, lock

FORMAT = "tlenvs-bundle"
FORMAT_VERSION = 1
MANIFEST = "bundle.json"
_LARGEST_MANIFEST = 16 * 2**20
_ARRAYS_FILE = re.compile(r"arrays-[0-9a-f]{16}\.safetensors")
_MEND = "copy or save the bundle again"


def write_folder(folder: Path, content: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Write a bundle, leaving the one already there whole if anything fails.

    The arrays go under a name of their own, so replacing the manifest is the one step that
    switches from the old bundle to the new.
    """
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and a bundle is a folder; choose another path")
    if len(json.dumps(content, indent=1)) > _LARGEST_MANIFEST - 2**10:
        raise ValueError("the bundle's provenance is over the limit of 16 MiB; shorten it")
    draft = folder / f".{uuid.uuid4().hex}.safetensors"
    try:
        with replacing(draft) as file:
            _save_arrays(arrays, file)
        checksum = _checksum(draft)
        name = f"arrays-{checksum[:16]}.safetensors"
        manifest = {"format": FORMAT, "version": FORMAT_VERSION, **content}
        manifest["arrays"] = {"file": name, "bytes": draft.stat().st_size, "sha256": checksum}
        manifest["checksum"] = digest_of(manifest)
        with lock(folder):
            draft.replace(folder / name)
            write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
            for old in folder.iterdir():
                if _ARRAYS_FILE.fullmatch(old.name) and old.name != name:
                    old.unlink()
    finally:
        draft.unlink(missing_ok=True)


def read_folder(folder: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The checked manifest and arrays. Errors give the cause and leave the path to the caller."""
    try:
        return _read(folder)
    except FileNotFoundError:
        pass
    # A save may have removed the arrays of the manifest that was just read.
    with lock(folder):
        try:
            return _read(folder)
        except FileNotFoundError as error:
            raise ValueError(f"{Path(error.filename or '').name} is missing; {_MEND}") from None


def _read(folder: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    manifest = _read_manifest(folder / MANIFEST)
    stated = manifest["arrays"]
    if not _ARRAYS_FILE.fullmatch(stated["file"]):
        raise ValueError(f"{MANIFEST} names {stated['file']!r}, which is no file of a bundle")
    path = folder / stated["file"]
    if (size := path.stat().st_size) != stated["bytes"]:
        raise ValueError(
            f"{path.name} is truncated or altered: {size:,} bytes, not {stated['bytes']:,}; {_MEND}"
        )
    if _checksum(path) != stated["sha256"]:
        raise ValueError(f"{path.name} was altered: its checksum differs; {_MEND}")
    try:
        return manifest, load_file(path)
    except SafetensorError as error:
        raise ValueError(f"{path.name} is damaged ({error}); {_MEND}") from None


def _read_manifest(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _LARGEST_MANIFEST:
        raise ValueError(f"{MANIFEST} is over the limit of 16 MiB; {_MEND}")
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{MANIFEST} is truncated or not JSON ({error}); {_MEND}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise ValueError(f"{MANIFEST} is not the manifest of a tlenvs bundle")
    version = manifest.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"its format version {version} is newer than version {FORMAT_VERSION}, the last that "
            "this release reads; upgrade tlenvs"
        )
    if manifest.pop("checksum", None) != digest_of(manifest):
        raise ValueError(
            f"{MANIFEST} was altered: its checksum differs; restore it, and make changes with "
            "bundle.replace(...).save(path)"
        )
    return manifest


def _save_arrays(arrays: dict[str, np.ndarray], path: Path) -> None:
    path.touch()
    mode = path.stat().st_mode
    try:
        save_file(arrays, path)
    except SafetensorError as error:
        raise OSError(f"cannot write the arrays to {path.parent}: {error}") from None
    # safetensors makes its files private, which would keep colleagues from a shared bundle.
    path.chmod(mode)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
