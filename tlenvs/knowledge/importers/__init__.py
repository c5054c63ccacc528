"""Other libraries' files as bundles. Nothing that a file names is ever imported or run."""

import os
import pickle
import struct
import tokenize
import zipfile
import zlib
from pathlib import Path

from tlenvs.knowledge.bundle import Bundle
from tlenvs.knowledge.importers import hdf5, minari, npz, sb3
from tlenvs.knowledge.importers.options import Options

__all__ = ["Options", "import_bundle"]

_FORMATS = "a bundle, an SB3 zip, a Minari dataset, an npz or a D4RL, d3rlpy or robomimic HDF5 file"
# What parsers raise on content that is not what its format promises.
_DAMAGE = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    tokenize.TokenError,
    pickle.UnpicklingError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
)


def import_bundle(path: Path, options: Options) -> Bundle:
    """Read whichever supported format `path` holds, going by content and not by name."""
    try:
        bundle = _read(path, options)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from error
    except (FileNotFoundError, PermissionError):
        raise
    except (OSError, *_DAMAGE) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot load {path}: it is truncated or damaged ({cause})") from error
    bundle.provenance["file"] = Path(os.path.normpath(path.absolute())).name
    return bundle


def _read(path: Path, options: Options) -> Bundle:
    if (folder := minari.data_folder(path)) is not None:
        return minari.read(folder, options)
    if path.is_file():
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
        if is_zip:
            with zipfile.ZipFile(path) as archive:
                is_arrays = any(name.endswith(".npy") for name in archive.namelist())
                return (npz if is_arrays else sb3).read(archive, path, options)
        if hdf5.is_hdf5(path):
            return hdf5.read(path, options)
    raise ValueError(f"it is not {_FORMATS}")
