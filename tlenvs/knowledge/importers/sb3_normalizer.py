"""Finding and reading the VecNormalize statistics that a Stable-Baselines3 model needs."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tlenvs.knowledge.importers.inert import Inert, read_pickle, to_array
from tlenvs.knowledge.importers.options import Options, require_plausible
from tlenvs.knowledge.importers.sb3_data import saved_array
from tlenvs.knowledge.networks import Normalizer

_WORD = re.compile(r"vec[_-]?norm(ali[sz]e[rd]?)?|normali[sz]er?", re.IGNORECASE)
_CHOOSE = "give normalizer=PATH (--normalizer), or normalizer=False (--no-normalizer) for none"


@dataclass(frozen=True, eq=False)
class Scaling:
    """What VecNormalize did to observations and rewards."""

    normalizer: Normalizer | None = None
    reward_scale: float = 1.0
    file: str | None = None
    last_observation: np.ndarray | None = None
    """The last that it handed to the model, which shows which model it was saved with."""


def find_scaling(
    path: Path, data: dict[str, Any], space: Space, on_policy: bool, options: Options
) -> Scaling:
    """The statistics for the model at `path`; ValueError if it needs some that are not there."""
    if options.normalizer is False:
        return Scaling()
    if options.normalizer is not None:
        return _read(Path(options.normalizer).expanduser(), space)
    if on_policy and data.get("_last_original_obs") is None and data.get("_last_obs") is not None:
        return Scaling()
    named, nearby = _candidates(path)
    if len(named) == 1:
        return _read(named[0], space)
    seen = saved_array(data.get("_last_obs"))
    found = [_read(file, None) for file in named or nearby]
    matching = [each for each in found if _same(each.last_observation, seen)]
    alone = len(found) == 1 and sum(p.suffix.lower() == ".zip" for p in path.parent.iterdir()) < 2
    if matching or alone:
        return _read((named or nearby)[found.index((matching or found)[0])], space)
    if found:
        names = ", ".join(str(each.file) for each in found)
        raise ValueError(f"it cannot be told whether a normaliser in {names} is its own; {_CHOOSE}")
    if _was_normalised(data, space, on_policy):
        raise ValueError(
            f"it was trained under VecNormalize, and no normaliser lies beside it; {_CHOOSE}"
        )
    return Scaling()


def _candidates(path: Path) -> tuple[list[Path], list[Path]]:
    """The normaliser files named after this model, and the others in its folder."""

    def normalisers(folder: Path) -> list[Path]:
        files = sorted(folder.iterdir()) if folder.is_dir() else []
        return [f for f in files if f.suffix.lower() == ".pkl" and _WORD.search(f.stem)]

    def letters(stem: str) -> str:
        return re.sub(r"[\W_]", "", _WORD.sub("", stem)).lower()

    beside = normalisers(path.parent)
    named = [file for file in beside if letters(file.stem) == letters(path.stem)]
    return normalisers(path.parent / path.stem) + named, beside


def _was_normalised(data: dict[str, Any], space: Space, on_policy: bool) -> bool:
    """An on-policy model says so. An off-policy one may show it in its last observations."""
    if on_policy:
        return data.get("_last_original_obs") is not None
    raw, seen = saved_array(data.get("_last_original_obs")), saved_array(data.get("_last_obs"))
    if raw is None or seen is None or not isinstance(space, spaces.Box):
        return False
    inside = [((space.low <= obs) & (obs <= space.high)).all() for obs in (raw, seen)]
    return raw.dtype != seen.dtype or bool(inside[0] and not inside[1])


def _same(ours: np.ndarray | None, theirs: np.ndarray | None) -> bool:
    if ours is None or theirs is None or ours.size != theirs.size:
        return False
    return np.allclose(ours.ravel(), theirs.ravel(), atol=1e-4)


def _read(file: Path, space: Space | None) -> Scaling:
    require_plausible(file.stat().st_size, file.stat().st_size)
    state = getattr(read_pickle(file.read_bytes()), "state", None)
    if not isinstance(state, dict) or "norm_obs" not in state:
        raise ValueError(f"{file.name} is not a saved VecNormalize; {_CHOOSE}")

    def spread(statistics: Inert) -> np.ndarray:
        return np.sqrt(to_array(statistics.state["var"]) + to_array(state["epsilon"]))

    reward_scale = float(spread(state["ret_rms"])) if state["norm_reward"] else 1.0
    last = to_array(state["old_obs"]) if isinstance(state.get("old_obs"), Inert) else None
    if not state["norm_obs"]:
        return Scaling(None, reward_scale, file.name, last)
    if not isinstance(state["obs_rms"], Inert) or state["obs_rms"].state is None:
        raise ValueError("normalisers of Dict observations cannot be read; wrap it as a function")
    mean = to_array(state["obs_rms"].state["mean"])
    if space is not None and mean.shape != space.shape:
        raise ValueError(f"the normaliser {file.name} is for shape {mean.shape}; {_CHOOSE}")
    clip = float(to_array(state["clip_obs"]))
    normalizer = Normalizer(mean.ravel(), spread(state["obs_rms"]).ravel(), clip)
    last = None if last is None else normalizer(last.reshape(-1, mean.size))
    return Scaling(normalizer, reward_scale, file.name, last)
