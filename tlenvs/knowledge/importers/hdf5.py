"""Single HDF5 files: D4RL, d3rlpy (versions 1 and 2) and robomimic."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from tlenvs.errors import unknown
from tlenvs.knowledge.bundle import Bundle
from tlenvs.knowledge.importers.columns import (
    Columns,
    dataset_bundle,
    join_episodes,
    last_row,
    read_columns,
)
from tlenvs.knowledge.importers.options import Options, require_plausible


def is_hdf5(path: Path) -> bool:
    import h5py

    return h5py.is_hdf5(path)


class _Reader:
    """Reads datasets whole, for as long as their sizes add up to what the file could hold."""

    def __init__(self, path: Path) -> None:
        self._stored, self._claimed = path.stat().st_size, 0

    def __call__(self, dataset: Any) -> np.ndarray:
        if not hasattr(dataset, "dtype") or dataset.dtype.kind not in "biuf":
            raise ValueError(f"{dataset.name} is not an array of numbers")
        if dataset.external or dataset.is_virtual:
            raise ValueError(f"{dataset.name} lies in another file; copy it into this one")
        self._claimed += dataset.nbytes
        require_plausible(self._claimed, self._stored, held=self._claimed - dataset.nbytes)
        return np.asarray(dataset[()])


def read(path: Path, options: Options) -> Bundle:
    """The demonstrations in an HDF5 file."""
    import h5py

    array = _Reader(path)
    with h5py.File(path, "r") as file:
        if isinstance(file.get("data"), h5py.Group):
            options.allow("a robomimic file", "max_episode_steps", "observation_keys")
            return _robomimic(file["data"], array, options)
        if "episode_0" in file:
            raise ValueError(
                "it is part of a Minari dataset, whose metadata.json must lie beside it"
            )
        if "num_episodes" in file:
            options.allow("a d3rlpy file")
            episodes = [
                _d3rlpy_episode(file, array, i) for i in range(int(file["num_episodes"][()]))
            ]
            return dataset_bundle(join_episodes(episodes), options, {"format": "d3rlpy"})
        options.allow("a D4RL file", "max_episode_steps")
        columns = read_columns(file, lambda name: array(file[name]))
        if "discrete_action" in file and array(file["discrete_action"]):
            columns["actions"] = columns["actions"].astype(np.int64)
        name = "d3rlpy" if "episode_terminals" in file else "D4RL"
    return dataset_bundle(columns, options, {"format": name})


def _d3rlpy_episode(file: Any, array: _Reader, number: int) -> Columns:
    if f"observations_{number}_0" in file:
        raise ValueError("its observations are tuples; join them into one array and dump it again")
    episode = {x: array(file[f"{x}_{number}"]) for x in ("observations", "actions", "rewards")}
    terminated = last_row(len(episode["actions"]), array(file[f"terminated_{number}"]))
    return episode | {"terminated": terminated}


def _robomimic(data: Any, array: _Reader, options: Options) -> Bundle:
    demos = [data[name] for name in sorted(data, key=lambda name: (len(name), name))]
    if not demos or "obs" not in demos[0]:
        raise ValueError("it has no observations; run robomimic's dataset_states_to_obs.py on it")
    low_dimensional = sorted(key for key, values in demos[0]["obs"].items() if values.ndim <= 2)
    keys = list(options.observation_keys or low_dimensional)
    for key in keys or ["any"]:
        if key not in low_dimensional:
            raise unknown("low-dimensional observation", key, low_dimensional)

    def observations(group: Any) -> np.ndarray:
        return np.column_stack([array(group[key]) for key in keys])

    episodes = []
    for demo in demos:
        episode = {"observations": observations(demo["obs"]), "actions": array(demo["actions"])}
        if "next_obs" in demo:
            episode["next_observations"] = observations(demo["next_obs"])
        if "rewards" in demo:
            episode["rewards"] = array(demo["rewards"])
        # `dones` may be true on every successful step; a demonstration goes on through those.
        done = "dones" in demo and array(demo["dones"])[-1:].any()
        episodes.append(episode | {"dones": last_row(len(episode["actions"]), done)})
    task = json.loads(data.attrs.get("env_args", "{}")).get("env_name")
    provenance = {"format": "robomimic", "env": task, "observation_keys": keys}
    return dataset_bundle(join_episodes(episodes), options, provenance)
