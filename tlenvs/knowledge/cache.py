"""Where computed teachers and demonstrations are kept, and the locks around writing bundles."""

import hashlib
import json
import os
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any


def cache_folder() -> Path:
    """`$TLENVS_CACHE`, or else the user's cache folder. It is safe to delete."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("TLENVS_CACHE") or user_cache_path("tlenvs")).expanduser()


def digest_of(data: Any) -> str:
    """The SHA-256 of plain data, whatever the order of its keys."""
    return hashlib.sha256(
        json.dumps(data, sort_keys=True, separators=(",", ":")).encode()
    ).hexdigest()


def lock(path: Path) -> AbstractContextManager[Any]:
    """A lock between the threads and processes of this machine that name the same path."""
    from filelock import FileLock

    name = f"tlenvs-{digest_of([str(Path.home()), str(path.resolve())])[:24]}.lock"
    return FileLock(Path(tempfile.gettempdir()) / name)
