"""What a finished stack of seeds leaves, in memory and on disk."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tlenvs import Bundle, load_bundle
from tlenvs.files import write_atomically

_FILE = "outcome.json"


@dataclass(frozen=True)
class Outcome:
    """`returns` is `[seeds, evaluations]`. A seed that diverged has no bundle."""

    seeds: tuple[int, ...]
    steps: list[int]
    returns: np.ndarray
    updates: int
    source_steps: int
    bundles: dict[int, Bundle]

    def save(self, folder: Path) -> None:
        """The bundles go beside the stack's folder, where users look for them by seed."""
        for seed, bundle in self.bundles.items():
            bundle.save(folder.parent / f"seed-{seed}")
        record = vars(self) | {"returns": self.returns.tolist(), "bundles": list(self.bundles)}
        # Written last, this file is what marks the stack as finished.
        write_atomically(folder / _FILE, json.dumps(record))

    @classmethod
    def load(cls, folder: Path) -> "Outcome | None":
        """The outcome in a folder, or None if its stack has not finished."""
        if not (folder / _FILE).exists():
            return None
        try:
            record = json.loads((folder / _FILE).read_bytes())
            record["seeds"], record["returns"] = (
                tuple(record["seeds"]),
                np.array(record["returns"], float),
            )
            record["bundles"] = {
                s: load_bundle(folder.parent / f"seed-{int(s)}") for s in record["bundles"]
            }
            return cls(**record)
        except (json.JSONDecodeError, KeyError, TypeError) as error:
            raise ValueError(
                f"{folder / _FILE} is damaged ({error}); delete it to train its seeds again"
            ) from error
