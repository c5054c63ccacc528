"""Minari datasets in HDF5, Arrow or Parquet, read without Minari.

Minari's own loader calls the entry point that a dataset names when its spaces are missing.
"""

import io
import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import Space, spaces

from tlenvs.domains import resolve
from tlenvs.knowledge import origins
from tlenvs.knowledge.bundle import Bundle
from tlenvs.knowledge.demonstrations import Demonstrations
from tlenvs.knowledge.importers.columns import inferred_bundle
from tlenvs.knowledge.importers.minari_storage import ArrowEpisodes, Episodes, HDF5Episodes
from tlenvs.knowledge.importers.options import Options, require_plausible
from tlenvs.knowledge.spaces import flatten

METADATA = "metadata.json"
_OUR_ENTRY_POINT = "tlenvs.envs:make_env"


class _Column:
    """One column of all the episodes, each read straight into its place."""

    def __init__(self, source: Episodes, name: str, space: Space | None, dtype: Any = None) -> None:
        """Learn the column's form from the open episode."""
        self._source, self._name, self._space = source, name, space
        first = _values(source, (name,), space)
        if first.dtype.kind not in "biuf":
            raise ValueError(f"its {name} are {first.dtype} values, and not numbers")
        # One episode's values may happen to be whole, or narrower than another's.
        declared = dtype if space is None else space.dtype
        self.dtype = np.result_type(first.dtype, first.dtype if declared is None else declared)
        self.shape = first.shape[1:]
        self._is_plain = not isinstance(space, spaces.Dict | spaces.Tuple) and len(self.shape) < 2

    def fill(self, place: np.ndarray) -> None:
        if self._is_plain:
            self._source.read_into(self._name, place)
        else:
            np.copyto(place, _values(self._source, (self._name,), self._space).reshape(place.shape))


def data_folder(path: Path) -> Path | None:
    """The folder with the metadata, if `path` is a dataset, its data folder or a file in that."""
    names_a_part = path.name in (METADATA, "main_data.hdf5")
    folders = (path.parent,) if names_a_part else (path / "data", path)
    return next((folder for folder in folders if (folder / METADATA).is_file()), None)


def read(folder: Path, options: Options) -> Bundle:
    """The demonstrations of a dataset. Dict and Tuple values are flattened."""
    options.allow("a Minari dataset")
    metadata = json.loads((folder / METADATA).read_bytes())
    stated: list[Any] = [
        _space(metadata.get(name)) for name in ("observation_space", "action_space")
    ]
    storage = metadata.get("data_format", "hdf5")
    with HDF5Episodes(folder) if storage == "hdf5" else ArrowEpisodes(folder, storage) as source:
        steps = _read_steps(source, metadata["total_episodes"], metadata["total_steps"], *stated)
    demos = Demonstrations(**steps, **_marks(metadata))
    spec = json.loads(metadata.get("env_spec") or "{}")
    provenance = {"format": "Minari", "dataset": metadata.get("dataset_id"), "env": spec.get("id")}
    if stated[0] is None or stated[1] is None:
        return inferred_bundle(demos, provenance)
    flat = [space if space.shape is not None else spaces.flatten_space(space) for space in stated]
    bundle = Bundle(flat[0], flat[1], demonstrations=demos, provenance=provenance)
    if flat == stated:
        # No env is built here. The domain is checked where it is used, and the steps need none.
        with suppress(ValueError, TypeError, ImportError):
            bundle.domain = _domain(spec)
    return bundle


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


def _read_steps(
    source: Episodes, episodes: int, steps: int, observations: Space | None, actions: Space | None
) -> dict[str, Any]:
    """The arguments of `Demonstrations`."""
    if not (episodes and steps):
        raise ValueError("it holds no steps")
    source.open(0)
    columns = [_Column(source, "observations", observations), _Column(source, "actions", actions)]
    columns.append(_Column(source, "rewards", None, np.float64))
    columns += [_Column(source, name, None) for name in ("terminations", "truncations")]
    row_bytes = sum(math.prod(column.shape) * column.dtype.itemsize for column in columns)
    require_plausible(steps * row_bytes, source.stored_bytes)
    arrays = [np.empty((steps + 1, *column.shape), column.dtype) for column in columns]
    finals, last_rows, end = [], [], 0
    for number in range(episodes):
        start, end = end, end + source.open(number)
        if end > steps:
            raise ValueError(f"it has more steps than the {steps:,} that its metadata states")
        if end > start:
            # The next episode overwrites the one more observation that this one has than steps.
            columns[0].fill(arrays[0][start : end + 1])
            finals.append(arrays[0][end].copy())
            last_rows.append(end - 1)
            for column, array in zip(columns[1:], arrays[1:], strict=True):
                column.fill(array[start:end])
    if end != steps:
        raise ValueError(f"it has {end:,} steps, and its metadata states {steps:,}")
    terminated, truncated = (flags[:steps].reshape(steps) != 0 for flags in arrays[3:])
    truncated[last_rows] |= ~terminated[last_rows]
    # A flag inside an episode splits it there.
    flagged = np.flatnonzero(terminated | truncated)
    final_observations = arrays[0][flagged + 1]
    final_observations[flagged.searchsorted(last_rows)] = finals
    return {
        "observations": arrays[0][:steps],
        "actions": arrays[1][:steps],
        "rewards": arrays[2][:steps],
        "terminated": terminated,
        "truncated": truncated,
        "final_observations": final_observations,
    }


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
    limit = spec.get("max_episode_steps")
    arguments.pop("render_mode", None)
    if spec.get("additional_wrappers"):
        return None
    if spec.get("entry_point") == _OUR_ENTRY_POINT and "domain" in arguments:
        domain = resolve(arguments.pop("domain"), **arguments)
        as_registered = limit in (None, domain.max_episode_steps)
        return domain if as_registered else resolve(domain, max_episode_steps=limit)
    if env_id not in gym.registry:
        return None
    registered = gym.registry[env_id]
    same = arguments == registered.kwargs and limit == registered.max_episode_steps
    return env_id if same else None


def _marks(metadata: dict[str, Any]) -> dict[str, Any]:
    """What `export_minari` noted of demonstrations carried from another domain."""
    marks = metadata.get("tlenvs", {})
    origin = marks.get("carried_from")
    return {"carried_from": origin and str(origin), "source_rewards": marks.get("source_rewards")}
