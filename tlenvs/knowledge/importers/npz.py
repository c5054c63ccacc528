"""NumPy archives: the imitation library's rollouts, and plain columns."""

import math
import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from tlenvs.knowledge.bundle import Bundle
from tlenvs.knowledge.importers.columns import dataset_bundle, read_columns
from tlenvs.knowledge.importers.options import Options, require_plausible


def read(archive: zipfile.ZipFile, path: Path, options: Options) -> Bundle:
    """The demonstrations in an npz file. Its pickled arrays are never opened."""
    options.allow("an npz file", "max_episode_steps")
    members = {m.filename[:-4]: m for m in archive.infolist() if m.filename.endswith(".npy")}
    require_plausible(sum(member.file_size for member in members.values()), path.stat().st_size)

    def array(name: str) -> np.ndarray:
        return _array(archive, members[name])

    columns = read_columns(members, array)
    if not {"obs", "acts", "indices"} <= members.keys():
        return dataset_bundle(columns, options, {"format": "npz"})
    steps = len(columns["actions"])
    ends = np.append(array("indices"), steps).astype(np.int64)
    if (np.diff(ends, prepend=0) < 1).any() or len(columns["observations"]) != steps + len(ends):
        raise ValueError("its indices do not split it into episodes of one more obs than acts")
    columns["ends"], columns["dones"] = np.zeros((2, steps), bool)
    columns["ends"][ends - 1] = True
    # `terminal` has one entry per episode, and is true at a time limit too.
    columns["dones"][ends - 1] = columns.pop("terminals", False)
    return dataset_bundle(columns, options, {"format": "imitation"})


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.kind not in "biuf":
            raise ValueError(
                f"{member.filename} holds {dtype} values, not numbers; save each column as one "
                "numeric array with a row per step"
            )
        if math.prod(shape) * dtype.itemsize > member.file_size:
            raise ValueError(f"the header of {member.filename} claims the absurd size {shape}")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
