"""Minari datasets in HDF5, Arrow or Parquet, read without Minari.

Minari's own loader calls the entry point that a dataset names when its spaces are missing.
"""

import io
import json
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import Space, spaces

import tlenvs
from tlenvs.knowledge import origins
from tlenvs.knowledge.bundle import Bundle
from tlenvs.knowledge.demonstrations import Demonstrations
from tlenvs.knowledge.importers.columns import inferred_bundle
from tlenvs.knowledge.importers.minari_storage import ArrowEpisodes, Episodes, HDF5Episodes
from tlenvs.knowledge.importers.options import Options, require_plausible
from tlenvs.knowledge.spaces import flatten

METADATA = "metadata.json"


class _Episode(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


def data_folder(path: Path) -> Path | None:
    """The folder with the metadata, if `path` is a dataset, its data folder or a file in that."""
    names_a_part = path.name in (METADATA, "main_data.hdf5")
    folders = (path.parent,) if names_a_part else (path / "data", path)
    return next((folder for folder in folders if (folder / METADATA).is_file()), None)


def read(folder: Path, options: Options) -> Bundle:
    """The demonstrations of a dataset. Dict and Tuple values are flattened."""
    options.allow("a Minari dataset")
    metadata = json.loads((folder / METADATA).read_bytes())
    stated = [_space(metadata.get(name)) for name in ("observation_space", "action_space")]
    storage = metadata.get("data_format", "hdf5")
    with HDF5Episodes(folder) if storage == "hdf5" else ArrowEpisodes(folder, storage) as source:
        episodes = _episodes(source, metadata["total_episodes"], *stated)
        demos = _join(episodes, metadata["total_steps"], source.stored_bytes)
    spec = json.loads(metadata.get("env_spec") or "{}")
    demos = demos.replace(**_marks(metadata)) if "tlenvs" in metadata else demos
    provenance = {"format": "Minari", "dataset": metadata.get("dataset_id"), "env": spec.get("id")}
    if stated[0] is None or stated[1] is None:
        return inferred_bundle(demos, provenance)
    flat = [space if space.shape is not None else spaces.flatten_space(space) for space in stated]  # type: ignore[union-attr]
    bundle = Bundle(flat[0], flat[1], demonstrations=demos, provenance=provenance)
    if flat == stated:
        with suppress(ValueError, TypeError):  # The steps are usable without their domain.
            return bundle.replace(domain=_domain(spec))
    return bundle


def _episodes(
    source: Episodes, count: int, observations: Space | None, actions: Space | None
) -> Iterator[_Episode]:
    for number in range(count):
        source.open(number)
        yield _Episode(
            _values(source, ("observations",), observations),
            _values(source, ("actions",), actions),
            *(source.read((name,)) for name in ("rewards", "terminations", "truncations")),
        )


def _values(source: Episodes, path: tuple[str | int, ...], space: Space | None) -> np.ndarray:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        leaves = [(part, _values(source, (*path, key), part)) for key, part in parts]
        flat = [values if part.shape is None else flatten(part, values) for part, values in leaves]
        return np.concatenate(flat, axis=-1)
    values = source.read(path)
    if space is None or values.shape[1:] == space.shape:
        return values
    shape = space.shape or ()
    if len(shape) >= 2 and bytes(values[0][:2]) == b"\xff\xd8":
        from PIL import Image

        return np.stack(
            [np.asarray(Image.open(io.BytesIO(jpeg), formats=["JPEG"])) for jpeg in values]
        )
    if math.prod(values.shape[1:]) != math.prod(shape):
        raise ValueError(f"its {path[0]} of shape {values.shape[1:]} do not fit its space, {space}")
    return values.reshape(-1, *shape)


def _join(episodes: Iterator[_Episode], steps: int, stored_bytes: int) -> Demonstrations:
    """Copy each episode into its place as it is read, so that the data is held only once."""
    whole: list[np.ndarray] = []
    finals, ends = [], [0]
    for episode in episodes:
        if not whole:
            require_plausible(steps * sum(column[:1].nbytes for column in episode), stored_bytes)
            whole = [np.empty((steps, *column.shape[1:]), column.dtype) for column in episode]
        start, length = ends[-1], len(episode.rewards)
        if [len(column) for column in episode] != [length + 1, *[length] * 4]:
            raise ValueError(f"episode {len(finals)} does not have one more observation than steps")
        if start + length > steps:
            raise ValueError(f"it has more steps than the {steps:,} that its metadata states")
        for index, column in enumerate(episode):
            if column.dtype != whole[index].dtype:
                whole[index] = _widened(whole[index], column.dtype, start)
            whole[index][start : start + length] = column[:length]
        if length:
            finals.append(episode.observations[-1].copy())
            ends.append(start + length)
    if not finals or ends[-1] != steps:
        raise ValueError(f"it has {ends[-1]:,} steps, and its metadata states {steps:,}")
    observations, actions, rewards = whole[:3]
    terminated, truncated = (flags.reshape(steps).astype(bool, copy=False) for flags in whole[3:])
    last = np.array(ends[1:]) - 1
    truncated[last] |= ~terminated[last]
    # A flag inside an episode splits it there.
    flagged = np.flatnonzero(terminated | truncated)
    final = observations[np.minimum(flagged + 1, steps - 1)]
    final[flagged.searchsorted(last)] = finals
    return Demonstrations(
        observations, actions, rewards, None, terminated, truncated, final_observations=final
    )


def _widened(column: np.ndarray, dtype: np.dtype, filled: int) -> np.ndarray:
    """Episodes differ in dtype when, say, the first one's rewards were all whole numbers."""
    if np.can_cast(dtype, column.dtype):
        return column
    wider = np.empty(column.shape, np.promote_types(column.dtype, dtype))
    wider[:filled] = column[:filled]
    return wider


def _space(data: str | dict[str, Any] | None) -> Space | None:
    if data is None:
        return None
    fields: Any = json.loads(data) if isinstance(data, str) else data
    match fields["type"]:
        case "Box":
            low, high = (np.array(fields[end], fields["dtype"]) for end in ("low", "high"))
            return spaces.Box(low, high, tuple(fields["shape"]), fields["dtype"])
        case "Discrete":
            return spaces.Discrete(fields["n"], start=fields.get("start", 0))
        case "MultiDiscrete":
            return spaces.MultiDiscrete(fields["nvec"], start=fields.get("start"))
        case "MultiBinary":
            return spaces.MultiBinary(fields["n"])
        case "Dict":
            parts: Any = [(key, _space(part)) for key, part in fields["subspaces"].items()]
            return spaces.Dict(parts)
        case "Tuple":
            parts = [_space(part) for part in fields["subspaces"]]
            return spaces.Tuple(parts)
    raise ValueError(f"it holds a {fields['type']} space, and demonstrations are numbers only")


def _domain(spec: dict[str, Any]) -> "origins.Origin | None":
    """The domain that the spec describes, if one registered here is just that."""
    env_id, arguments = spec.get("id"), dict(spec.get("kwargs") or {})
    if spec.get("additional_wrappers") or env_id not in gym.registry:
        return None
    registered, limit = gym.registry[env_id], spec.get("max_episode_steps")
    arguments.pop("render_mode", None)
    if origins.is_ours(env_id):
        if registered.max_episode_steps not in (None, limit):
            arguments["max_episode_steps"] = limit
        return tlenvs.domain(env_id, **arguments)
    same = arguments == registered.kwargs and limit == registered.max_episode_steps
    return env_id if same else None


def _marks(metadata: dict[str, Any]) -> dict[str, Any]:
    """What `export_minari` noted of demonstrations carried from another domain."""
    marks = metadata["tlenvs"]
    origin = marks.get("carried_from")
    return {"carried_from": origin and str(origin), "source_rewards": marks.get("source_rewards")}
