"""Demonstrations written as a Minari dataset."""

import json
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tlenvs.knowledge import origins
from tlenvs.knowledge.bundle import Bundle
from tlenvs.knowledge.demonstrations import Demonstrations

_LAYOUT_VERSION = "0.5.3"
_DATASET_ID = re.compile(r"(?P<namespace>[-\w]{2,}(/[-\w]+)*/)?[-\w]+-v\d+")


def export_minari(
    bundle: Bundle,
    dataset_id: str,
    root: str | os.PathLike[str] | None = None,
    demonstrations: Demonstrations | None = None,
) -> Path:
    """Write the bundle's demonstrations, or those given, where `minari.load_dataset` finds them.

    `root` defaults to Minari's own: `$MINARI_DATASETS_PATH`, or else `~/.minari/datasets`.
    `recover_environment()` then gives the bundle's domain. An existing dataset is left alone.
    """
    if not _DATASET_ID.fullmatch(dataset_id):
        raise ValueError(f"{dataset_id!r} is no Minari id; write it like 'cheetah/weak-expert-v0'")
    root = root or os.environ.get("MINARI_DATASETS_PATH") or "~/.minari/datasets"
    folder = Path(root).expanduser() / dataset_id
    if folder.exists():
        raise FileExistsError(f"{folder} exists; delete it, or raise the version in the id")
    if demonstrations is not None:
        bundle = bundle.replace(demonstrations=demonstrations)
    demos = bundle.demonstrations
    if demos.rewards is None:
        raise ValueError("Minari needs rewards; add some with demonstrations.replace(rewards=...)")
    metadata = _metadata(bundle, demos) | {"dataset_id": dataset_id}
    draft = folder.with_name(f".{uuid.uuid4().hex}")
    try:
        (draft / "data").mkdir(parents=True)
        episodes = draft / "data" / "main_data.hdf5"
        _write_episodes(episodes, demos, bundle)
        metadata["dataset_size"] = round(episodes.stat().st_size / 1e6, 1)
        (draft / "data" / "metadata.json").write_text(json.dumps(metadata))
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def _metadata(bundle: Bundle, demos: Demonstrations) -> dict[str, Any]:
    metadata = {
        "total_episodes": len(demos.episodes),
        "total_steps": len(demos),
        "data_format": "hdf5",
        "jpeg_encoding": False,
        "minari_version": _LAYOUT_VERSION,
        "observation_space": _space_text(bundle.observation_space),
        "action_space": _space_text(bundle.action_space),
        "tlenvs": {"carried_from": demos.carried_from, "source_rewards": demos.source_rewards},
    }
    if demos.carried_from:
        metadata["description"] = f"Steps taken in {demos.carried_from}, mapped to this domain."
    if bundle.domain is not None:
        with origins.runnable(bundle.domain).make() as env:
            metadata["env_spec"] = env.spec.to_json()
    return metadata


def _write_episodes(path: Path, demos: Demonstrations, bundle: Bundle) -> None:
    import h5py

    with h5py.File(path, "w", track_order=True) as file:
        for number, episode in enumerate(demos.episodes):
            group = file.create_group(f"episode_{number}")
            group.attrs.update(id=number, total_steps=len(episode))
            observations = np.concatenate([episode.observations, episode.final_observations])
            _write_column(group, "observations", observations, bundle.observation_space)
            _write_column(group, "actions", episode.actions, bundle.action_space)
            group["rewards"] = episode.rewards
            group["terminations"], group["truncations"] = episode.terminated, episode.truncated


def _write_column(group: Any, name: str, column: np.ndarray, space: Space) -> None:
    if isinstance(space, spaces.Dict):
        entries = group.create_group(name)
        for key, part in space.items():
            _write_column(entries, key, column[key], part)
    else:
        group[name] = column.astype(space.dtype)


def _space_text(space: Space) -> str:
    return json.dumps(_space_fields(space), default=lambda array: array.tolist())


def _space_fields(space: Space) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        parts = {key: _space_fields(part) for key, part in space.items()}
        return {"type": "Dict", "subspaces": parts}
    fields: dict[str, Any] = {"type": type(space).__name__, "dtype": str(space.dtype)}
    if isinstance(space, spaces.Box):
        return fields | {"shape": space.shape, "low": space.low, "high": space.high}
    return fields | {
        name: getattr(space, name) for name in ("n", "nvec", "start") if hasattr(space, name)
    }
