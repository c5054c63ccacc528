"""Recorded episodes, one row per step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, overload

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import ArrayLike

from tlenvs.knowledge.noise import noisy_actions
from tlenvs.knowledge.parts import Part, require_finite
from tlenvs.knowledge.policies import Seed
from tlenvs.knowledge.records import as_records, leaves, row_shape, space_shape
from tlenvs.knowledge.spaces import indices

Observations = ArrayLike | Mapping[str, Any]

_PER_STEP = ("observations", "actions", "rewards", "terminated", "truncated", "reward_features")
_PER_EPISODE = ("final_observations", "reset_seeds")


@dataclass(init=False, eq=False, repr=False)
class Demonstrations(Part, kind="demonstrations"):
    """Episodes laid end to end. The arrays are read-only, and each episode's last row is flagged.

    Give `next_observations` (one per step) or `final_observations` (one per episode). Only the
    latter is kept, which halves the memory; `next_observations` is built when first asked for.
    A row that the following row does not continue ends its episode as truncated. Dict observations
    are given as a dict of columns, and kept as a structured array: index it by key or by row.

    `rewards` is None for reward-free data. `carried_from` names the other domain that the steps
    were taken in, if any, and `source_rewards` says that the rewards are still that domain's.
    A recording also has each step's `reward_features` and each episode's entry in `reset_seeds`.
    """

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray | None
    final_observations: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    reward_features: np.ndarray | None
    reset_seeds: np.ndarray | None
    carried_from: str | None
    source_rewards: bool

    def __init__(
        self,
        observations: Observations,
        actions: ArrayLike,
        rewards: ArrayLike | None = None,
        next_observations: Observations | None = None,
        terminated: ArrayLike | None = None,
        truncated: ArrayLike | None = None,
        *,
        final_observations: Observations | None = None,
        reward_features: ArrayLike | None = None,
        reset_seeds: ArrayLike | None = None,
        carried_from: str | None = None,
        source_rewards: bool = False,
    ) -> None:
        self.observations = _column("observations", observations)
        steps = len(self.observations)
        if not steps:
            raise ValueError("demonstrations need at least one step")
        self.actions = _column("actions", actions, steps)
        self.rewards = None if rewards is None else _scalars("rewards", rewards, steps)
        self.terminated = as_flags("terminated", terminated, steps)
        truncated = as_flags("truncated", truncated, steps).copy()
        if (next_observations is None) == (final_observations is None):
            raise ValueError("give next_observations or final_observations, and not both")
        truncated[-1] |= ~self.terminated[-1]
        if next_observations is not None:
            following = self._like_observations("next_observations", next_observations, steps)
            truncated[:-1] |= _differ(following[:-1], self.observations[1:]) & ~self.terminated[:-1]
            final_observations = following[self.terminated | truncated]
        self.truncated = _read_only(truncated)
        self.ends = _read_only(np.flatnonzero(self.terminated | self.truncated) + 1)
        self.final_observations = self._like_observations(
            "final_observations", final_observations, len(self.ends)
        )
        self.reward_features = (
            None if reward_features is None else _column("reward_features", reward_features, steps)
        )
        self.reset_seeds = (
            None if reset_seeds is None else _scalars("reset_seeds", reset_seeds, len(self.ends))
        )
        self.carried_from, self.source_rewards = carried_from, bool(source_rewards)

    def __len__(self) -> int:
        """The number of steps."""
        return len(self.observations)

    def __repr__(self) -> str:
        text = f"{len(self.ends):,} episodes, {len(self):,} steps"
        if self.rewards is not None:
            text += f", mean {'source ' * self.source_rewards}return {self.returns.mean():,.1f}"
        if self.carried_from:
            text += f", carried from {self.carried_from}"
        return f"Demonstrations({text})"

    @cached_property
    def next_observations(self) -> np.ndarray:
        following = np.empty_like(self.observations)
        following[:-1] = self.observations[1:]
        following[self.ends - 1] = self.final_observations
        return _read_only(following)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each episode's number of steps."""
        return _read_only(np.diff(self.ends, prepend=0))

    @cached_property
    def starts(self) -> np.ndarray:
        """Each episode's first row; `ends` holds the row after its last."""
        return _read_only(self.ends - self.lengths)

    @property
    def returns(self) -> np.ndarray:
        """Each episode's undiscounted return."""
        if self.rewards is None:
            raise ValueError("these demonstrations have no rewards, and so no returns")
        return np.add.reduceat(self.rewards, self.starts, dtype=np.float64)

    @property
    def episodes(self) -> Sequence["Demonstrations"]:
        """The episodes, each as demonstrations of its own."""
        return _Episodes(self)

    def replace(self, **changes: Any) -> "Demonstrations":
        """These demonstrations with some of the constructor's arguments changed."""
        kept = {field.name: getattr(self, field.name) for field in fields(self)}
        if "next_observations" in changes:
            del kept["final_observations"], kept["reset_seeds"]
        result = Demonstrations(**kept | changes)
        result.observation_space, result.action_space = self.observation_space, self.action_space
        return result

    def select(self, episodes: ArrayLike) -> "Demonstrations":
        """The episodes with these numbers, in this order, or those where a mask is true."""
        episodes = np.asarray(episodes)
        if not episodes.size or (episodes.dtype == bool and not episodes.any()):
            raise ValueError("select at least one episode")
        lengths = self.lengths[episodes]
        moved_by = self.ends[episodes] - lengths.cumsum()
        return self._rows(np.arange(lengths.sum()) + moved_by.repeat(lengths), episodes)

    def subsample(self, episodes: int, seed: Seed = 0) -> "Demonstrations":
        """This many whole episodes, chosen at random. For one seed, smaller sets nest in larger."""
        if not 1 <= episodes <= len(self.ends):
            raise ValueError(f"episodes must be from 1 to {len(self.ends)}, not {episodes}")
        return self.select(
            np.sort(np.random.default_rng(seed).permutation(len(self.ends))[:episodes])
        )

    def first_steps(self, steps: int) -> "Demonstrations":
        """The first `steps` rows; an episode that this cuts short ends as truncated."""
        if not 1 <= steps <= len(self):
            raise ValueError(f"steps must be from 1 to {len(self)}, not {steps}")
        last = int(np.searchsorted(self.ends, steps))
        kept = self._columns(slice(steps), slice(last + 1))
        finals = kept["final_observations"].copy()
        if self.ends[last] != steps:
            finals[last] = self.observations[steps]
        return self.replace(**kept | {"final_observations": finals})

    def degrade(
        self, action_noise: float = 0.0, observation_noise: float = 0.0, seed: Seed = 0
    ) -> "Demonstrations":
        """A noisy record of the same episodes; rewards stay those of the true steps.

        `action_noise` is as in `noisy_actions`. `observation_noise` is the standard deviation of
        Gaussian noise, in units of each entry's own. For a sloppier *demonstrator*, whose steps
        stay true transitions, use `bundle.record(noise=...)`.
        """
        rng = np.random.default_rng(seed)
        changes = {"actions": noisy_actions(self.actions, self._actions_space(), action_noise, rng)}
        if observation_noise:
            are_floats = all(leaf.dtype.kind == "f" for leaf in leaves(self.observations))
            if not (are_floats and 0 < observation_noise < np.inf):
                raise ValueError("observation_noise must be 0 or more, on float observations")
            spreads = [observation_noise * leaf.std(0) for leaf in leaves(self.observations)]
            for name in ("observations", "final_observations"):
                changes[name] = getattr(self, name).copy()
                for leaf, spread in zip(leaves(changes[name]), spreads, strict=True):
                    leaf += spread * rng.normal(size=leaf.shape)
        return self.replace(**changes)

    def clipped(self) -> "Demonstrations":
        """With the actions held within the bundle's action space."""
        space = self.action_space
        if not isinstance(space, spaces.Box):
            return self
        return self.replace(actions=self.actions.clip(space.low, space.high))

    def mix(self, *others: "Demonstrations") -> "Demonstrations":
        """All the episodes of these demonstrations and the others, in that order."""
        return mix([self, *others])

    def check_spaces(self, observation_space: Space, action_space: Space) -> None:
        for name, space in (("observations", observation_space), ("actions", action_space)):
            values = getattr(self, name)
            if row_shape(values) != space_shape(space):
                raise ValueError(
                    f"the demonstrations' {name} have shape {row_shape(values)}, which does not "
                    f"fit {space}; use the spaces of the domain that they were recorded in"
                )
            if isinstance(space, spaces.Discrete):
                indices(values, space.n, space.start, f"the demonstrations' {name}")

    def _actions_space(self) -> Space:
        """The bundle's action space or, outside a bundle, the range that the actions cover."""
        if self.action_space is not None:
            return self.action_space
        low, high = self.actions.min(0), self.actions.max(0)
        if self.actions.dtype.kind == "f":
            return spaces.Box(low, high, low.shape, self.actions.dtype.type)
        return spaces.MultiDiscrete(high - low + 1, start=low)

    def _columns(self, rows: Any, episodes: Any) -> dict[str, np.ndarray]:
        chosen = dict.fromkeys(_PER_STEP, rows) | dict.fromkeys(_PER_EPISODE, episodes)
        held = {name: getattr(self, name) for name in chosen}
        return {name: column[chosen[name]] for name, column in held.items() if column is not None}

    def _rows(self, rows: Any, episodes: Any) -> "Demonstrations":
        return self.replace(**self._columns(rows, episodes))

    def _like_observations(self, name: str, values: Any, rows: int) -> np.ndarray:
        column = _column(name, values, rows)
        if row_shape(column) != row_shape(self.observations):
            raise ValueError(f"{name} have shape {row_shape(column)}, unlike the observations")
        return _read_only(column.astype(self.observations.dtype, copy=False))


class _Episodes(Sequence[Demonstrations]):
    def __init__(self, whole: Demonstrations) -> None:
        self._whole = whole

    def __len__(self) -> int:
        return len(self._whole.ends)

    @overload
    def __getitem__(self, index: int) -> Demonstrations: ...
    @overload
    def __getitem__(self, index: slice) -> list[Demonstrations]: ...
    def __getitem__(self, index: int | slice) -> Demonstrations | list[Demonstrations]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        whole = self._whole
        return whole._rows(slice(whole.starts[index], whole.ends[index]), [index])


def mix(sets: Iterable[Demonstrations]) -> Demonstrations:
    """All the episodes of several sets, in order. `subsample` each first to set the proportions."""
    sets = list(sets)
    shapes = {(row_shape(each.observations), row_shape(each.actions)) for each in sets}
    if len(shapes) != 1:
        raise ValueError(
            "cannot mix demonstrations with observations and actions of shapes "
            f"{sorted(shapes, key=str)}; carry them into one domain with bundle.through(mapping)"
        )
    if len({each.rewards is None for each in sets}) > 1:
        raise ValueError("only some sets have rewards; drop them with .replace(rewards=None)")
    columns: dict[str, Any] = {}
    for name in (*_PER_STEP, *_PER_EPISODE):
        pieces = [getattr(each, name) for each in sets]
        whole = (
            all(piece is not None for piece in pieces) and len({p.shape[1:] for p in pieces}) < 2
        )
        columns[name] = np.concatenate(pieces) if whole else None
    origins = dict.fromkeys(each.carried_from for each in sets if each.carried_from)
    return sets[0].replace(
        **columns,
        carried_from=", ".join(origins) or None,
        source_rewards=any(each.source_rewards for each in sets),
    )


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def _column(name: str, values: Any, rows: int | None = None) -> np.ndarray:
    column = as_records(values)
    numbers = list(leaves(column)) if name.endswith("observations") else [column]
    if any(leaf.dtype.kind not in "biuf" for leaf in numbers) or not column.ndim:
        raise ValueError(f"{name} must be an array of numbers with one row per step")
    if rows is not None and len(column) != rows:
        raise ValueError(f"{name} have {len(column):,} rows where {rows:,} are needed")
    for leaf in numbers:
        require_finite(name, leaf)
    return _read_only(column)


def _scalars(name: str, values: Any, rows: int) -> np.ndarray:
    column = _column(name, values, rows)
    if column.size != rows:
        raise ValueError(f"{name} must hold one number per step, not shape {column.shape}")
    return column.reshape(rows)


def as_flags(name: str, values: Any, rows: int) -> np.ndarray:
    """A column of booleans, all false if `values` is None."""
    column = _scalars(name, np.zeros(rows, bool) if values is None else values, rows)
    flags = column.astype(bool, copy=False)
    if column.dtype != bool and (flags != column).any():
        raise ValueError(f"{name} must hold only true and false, or 1 and 0")
    return _read_only(flags)


def _differ(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.asarray((left != right).any(axis=tuple(range(1, left.ndim))))
