"""From the columns of a dataset to demonstrations, however it marks its episodes."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tlenvs.knowledge.bundle import INFERRED_SPACES, Bundle
from tlenvs.knowledge.demonstrations import Demonstrations, as_flags
from tlenvs.knowledge.importers.options import Options

Columns = dict[str, np.ndarray]

# `dones` marks an episode's end whatever the reason. `terminals` should mean termination, but
# some writers fill it like `dones`.
_NAMES = {
    "observations": ("observations", "observation", "obs", "states", "state"),
    "actions": ("actions", "action", "acts", "act"),
    "rewards": ("rewards", "reward", "rews", "rew"),
    "next_observations": (
        *("next_observations", "next_observation", "next_obs", "obs_next"),
        *("next_states", "next_state"),
    ),
    "terminated": ("terminated", "terminations", "termination"),
    "terminals": ("terminals", "terminal"),
    "truncated": ("truncated", "truncations", "truncation", "timeouts", "timeout"),
    "dones": ("dones", "done", "episode_terminals"),
    "starts": ("episode_starts", "episode_start"),
}
_FLAGS = ("terminated", "terminals", "truncated", "dones", "starts")
# D4RL's own time limit. A longer run without a mark probably hides one.
_LONGEST_UNMARKED = 1000


def read_columns(names: Iterable[str], read: Callable[[str], np.ndarray]) -> Columns:
    """The columns that a file has, under whichever of the usual names, in any letter case."""
    present = {name.strip().lower().replace(" ", "_").replace("-", "_"): name for name in names}
    chosen = {
        column: next((present[name] for name in usual if name in present), None)
        for column, usual in _NAMES.items()
    }
    for needed in ("observations", "actions"):
        if chosen[needed] is None:
            held = ", ".join(list(present.values())[:12]) or "nothing"
            raise ValueError(f"it has no array named {' or '.join(_NAMES[needed])}; it has {held}")
    return {column: read(name) for column, name in chosen.items() if name is not None}


def join_episodes(episodes: list[Columns]) -> Columns:
    """The columns of whole episodes end to end, with `ends` marking each one's last row."""
    if not episodes:
        raise ValueError("it holds no episodes")
    for episode in episodes:
        if len({len(column) for column in episode.values()}) > 1:
            sizes = {name: len(column) for name, column in episode.items()}
            raise ValueError(f"an episode's columns differ in length: {sizes}")
        episode["ends"] = last_row(len(episode["actions"]), True)
    return {name: np.concatenate([each.pop(name) for each in episodes]) for name in [*episodes[0]]}


def last_row(steps: int, flag: object) -> np.ndarray:
    """A column that is false but for `flag` in its last row."""
    return (np.arange(steps) == steps - 1) & bool(flag)


def dataset_bundle(columns: Columns, options: Options, provenance: dict[str, Any]) -> Bundle:
    """A bundle of the steps in `columns`, with spaces inferred from them."""
    observations, actions = (_squeeze_whole(columns[x]) for x in ("observations", "actions"))
    if not (observations.ndim and actions.ndim and len(actions)):
        raise ValueError("it holds no steps")
    terminated, truncated = _ends(columns, len(actions), options.time_limit, provenance)
    rows: dict[str, Any] = {"actions": actions, "rewards": columns.get("rewards")}
    rows |= {"terminated": terminated, "truncated": truncated}
    ends = np.flatnonzero(terminated | truncated)
    if "next_observations" in columns:
        following = _squeeze_whole(columns["next_observations"])
        demos = Demonstrations(observations, next_observations=following, **rows)
    elif len(observations) == len(actions) + len(ends):
        last = ends + np.arange(len(ends)) + 1
        finals = observations[last]
        demos = Demonstrations(np.delete(observations, last, 0), **rows, final_observations=finals)
    elif len(observations) == len(actions):
        demos = Demonstrations(observations, **rows, final_observations=observations[ends])
        demos = _without_unfinished_steps(demos)
        provenance["next_observations"] = "not in the file"
    else:
        raise ValueError(
            f"it has {len(observations):,} observations for {len(actions):,} actions; there must "
            "be as many, or one more for each episode"
        )
    return inferred_bundle(demos, provenance)


def inferred_bundle(demos: Demonstrations, provenance: dict[str, Any]) -> Bundle:
    """A bundle whose spaces are guessed from the data, and so give way to a domain's."""
    observations = _space_of(demos.observations, demos.final_observations)
    provenance = provenance | {"spaces": INFERRED_SPACES}
    return Bundle(
        observations, _space_of(demos.actions), demonstrations=demos, provenance=provenance
    )


def _ends(
    columns: Columns, steps: int, limit: int | None, provenance: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows terminate and which are truncated."""
    flags = {name: as_flags(name, columns.get(name), steps) for name in (*_FLAGS, "ends")}
    terminated, truncated = flags["terminated"] | flags["terminals"], flags["truncated"]
    if flags["terminals"][truncated].all():
        terminated = flags["terminated"] | (flags["terminals"] & ~truncated)
    done = flags["dones"] | np.append(flags["starts"][1:], False)
    ended = terminated | truncated | done | flags["ends"]
    marks_all_ends = bool({"truncated", "dones", "starts", "ends"} & columns.keys())
    if not marks_all_ends and "next_observations" not in columns:
        ended = _cut_at_limit(ended, limit, len(columns["observations"]) == steps + 1)
    ended[-1] = True
    if not {"terminated", "terminals"} & columns.keys():
        terminated = done & ~truncated
        if "truncated" not in columns:
            terminated &= ~_at_time_limit(ended, limit, provenance)
    return terminated, truncated | (ended & ~terminated)


def _cut_at_limit(ended: np.ndarray, limit: int | None, is_one_episode: bool) -> np.ndarray:
    """Add the ends that a file without time-outs leaves unmarked."""
    rows = np.arange(len(ended))
    age = rows + 1 - np.maximum.accumulate(np.where(np.append(True, ended[:-1]), rows, 0))
    if limit is not None:
        return ended | (age % limit == 0)
    if not is_one_episode and (not ended.any() or age.max() > _LONGEST_UNMARKED):
        raise ValueError(
            f"it marks no time-outs, and {age.max():,} steps pass without an end, so episodes "
            "could run together; give max_episode_steps (--max-episode-steps) or the domain"
        )
    return ended


def _at_time_limit(ended: np.ndarray, limit: int | None, provenance: dict[str, Any]) -> np.ndarray:
    """The ends of the episodes that are as long as the limit.

    Without a known limit, a greatest length that several episodes share is taken for it.
    """
    lengths = np.diff(np.flatnonzero(ended), prepend=-1)
    if limit is None and (lengths == lengths.max()).sum() > 1:
        limit = provenance["inferred_time_limit"] = int(lengths.max())
    timed_out = np.zeros_like(ended)
    timed_out[ended] = lengths == limit
    return timed_out


def _without_unfinished_steps(demos: Demonstrations) -> Demonstrations:
    """Drop each truncated episode's last step, whose outcome the file lacks.

    A terminating step stays for its reward, with its own observation in place of the next.
    """
    dropped = demos.truncated & ~demos.terminated
    if dropped.all():
        raise ValueError("no step in it has a next observation")
    truncated = demos.truncated | (np.append(dropped[1:], False) & ~demos.terminated)
    kept = ~dropped
    survives = (demos.lengths > 1) | kept[demos.ends - 1]
    return Demonstrations(
        demos.observations[kept],
        demos.actions[kept],
        None if demos.rewards is None else demos.rewards[kept],
        terminated=demos.terminated[kept],
        truncated=truncated[kept],
        final_observations=demos.final_observations[survives],
    )


def _squeeze_whole(column: np.ndarray) -> np.ndarray:
    """Discrete values are often stored as a column of width one."""
    return column[:, 0] if column.dtype.kind in "iu" and column.shape[1:] == (1,) else column


def _space_of(*columns: np.ndarray) -> Space:
    shape, dtype = columns[0].shape[1:], columns[0].dtype.newbyteorder("=")
    if dtype.kind == "f":
        return spaces.Box(-np.inf, np.inf, shape, dtype.type)
    low, high = min(0, *(int(c.min()) for c in columns)), max(int(c.max()) for c in columns)
    if not shape:
        return spaces.Discrete(high - low + 1, start=low)
    return spaces.Box(low, high, shape, dtype.type)
