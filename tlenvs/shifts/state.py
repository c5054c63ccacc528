"""Shifts of the states and of what is seen of them, S."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Dict

from tlenvs.errors import unknown
from tlenvs.plain import plain
from tlenvs.shifts.base import Rule, Shift, listed, one_of, patterns, select, table_of
from tlenvs.shifts.dynamics import Names, Scaling
from tlenvs.shifts.stages import Assembly, Stage, Step, appended, at, box, column
from tlenvs.shifts.values import ANY, FACTOR, Number, Within, extent, show
from tlenvs.sim.base import Coordinate, Simulator, any_of
from tlenvs.sim.streams import Rows, Streams, noise_for

_NAMED_COORDINATES = ("x", "y", "height", "pitch")
_MOST_PADDING = 10_000


def coordinate_of(shift: Shift, simulator: Simulator, name: str) -> Coordinate:
    """The simulator's coordinate, or the shift's refusal."""
    if name not in simulator.coordinates:
        raise shift.cannot_apply(str(unknown("coordinate", name, simulator.coordinates)))
    return simulator.coordinates[name]


def _interval(name: str, value: Any) -> tuple[Number, Number]:
    if not (isinstance(value, tuple) and len(value) == 2):
        raise ValueError(f"{name} must be [low, high], None for no limit, not {plain(value)!r}")
    low = -math.inf if value[0] in (None, -math.inf) else ANY(name, value[0])
    high = math.inf if value[1] in (None, math.inf) else ANY(name, value[1])
    if extent(low)[1] >= extent(high)[0]:
        raise ValueError(f"{name} must be [low, high] with low below high, not {plain(value)}")
    return low, high


Limit = tuple[Coordinate, Any, Any]


class _Fence(Stage):
    def __init__(self, limits: list[Limit]) -> None:
        self.limits = limits

    def end(self, step: Step) -> None:
        outside = False
        for coordinate, low, high in self.limits:
            value = coordinate.read()
            beyond = (value < low) | (value > high)
            outside = beyond if outside is False else outside | beyond
        if outside is not False:
            step.terminated = outside | step.terminated


class _Walls(Stage):
    def __init__(self, limits: list[Limit], simulator: Simulator) -> None:
        self.limits, self.simulator = limits, simulator

    def start(self, rows: Rows) -> None:
        # Or the first step would be paid for the jump to the wall.
        starting = np.zeros(self.simulator.shape, bool)
        starting[rows] = True
        self.confine(starting)

    def confine(self, among: Any = True) -> None:
        met: Any = False
        for coordinate, low, high in self.limits:
            met = met | coordinate.confine(low, high, among)
        if any_of(met):
            self.simulator.moved(np.flatnonzero(met) if np.ndim(met) else ...)


class _Reveal(Stage):
    def __init__(self, coordinates: list[Coordinate]) -> None:
        self.coordinates = coordinates

    def observe(self, observation: Any, rows: Rows) -> Any:
        return appended(observation, [each.position()[()] for each in self.coordinates])


@dataclass(frozen=True)
class Bounds(Shift):
    """Limits, each `[low, high]`, on track position, height, pitch or the coordinates in `limits`.

    They replace the robot's own. Leaving one ends the episode or, with `mode="wall"`, is stopped.
    A bounded coordinate that the source hides is appended to the observation.
    """

    x: Any = None
    y: Any = None
    height: Any = None
    pitch: Any = None
    limits: Any = None
    mode: str = "terminate"

    family = "bounds"
    part = "S"
    amounts = (*_NAMED_COORDINATES, "limits")
    rules: ClassVar[Mapping[str, Rule]] = {
        **dict.fromkeys(_NAMED_COORDINATES, _interval),
        "limits": table_of(_interval),
        "mode": one_of("terminate", "wall"),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in _NAMED_COORDINATES:
            if getattr(self, name) is not None and name in (self.limits or ()):
                raise ValueError(f"bounds has {name} both by itself and in limits; give it once")

    def intervals(self) -> dict[str, tuple[Number, Number]]:
        """All limits, by coordinate."""
        named = {name: getattr(self, name) for name in _NAMED_COORDINATES}
        return {k: v for k, v in named.items() if v is not None} | dict(self.limits or {})

    def bind(self, assembly: Assembly) -> None:
        simulator = assembly.simulator
        is_wall = self.mode == "wall"
        limits: list[Limit] = []
        hidden: list[Coordinate] = []
        for name, interval in self.intervals().items():
            coordinate = coordinate_of(self, simulator, name)
            if is_wall and not (coordinate.movable and coordinate.has_walls):
                raise self.cannot_apply(f"{name} can have no wall here; use mode='terminate'")
            low = assembly.live(f"bounds_{name}_low", interval[0])
            high = assembly.live(f"bounds_{name}_high", interval[1])
            limits.append((coordinate, low, high))
            if name in simulator.limits:
                self._widen_space(assembly, name, interval)
                simulator.limits[name] = (-math.inf, math.inf) if is_wall else (low, high)
            seen = (None, *simulator.observation_names, *assembly.observation_names)
            if coordinate.observed_as not in seen:
                assembly.vector_space(self)
                assembly.append_entries([str(coordinate.observed_as)], -math.inf, math.inf)
                hidden.append(coordinate)
        if limits:
            assembly.stages.append(_Walls(limits, simulator) if is_wall else _Fence(limits))
        if hidden:
            assembly.stages.append(_Reveal(hidden))

    def _widen_space(self, assembly: Assembly, name: str, interval: tuple[Number, Number]) -> None:
        """An observation space that counted on the robot's own limit no longer holds past it."""
        entry = assembly.simulator.coordinates[name].observed_as
        if entry in assembly.observation_names:
            own_low, own_high = assembly.simulator.limits[name]
            space = assembly.vector_space(self)
            here = np.array([each == entry for each in assembly.observation_names])
            low = np.where(here & np.any(extent(interval[0])[0] < own_low), -np.inf, space.low)
            high = np.where(here & np.any(extent(interval[1])[1] > own_high), np.inf, space.high)
            assembly.observation_space = box(low, high, space.dtype)

    def sentence(self, simulator: Simulator) -> str:
        clauses = []
        for name, (low, high) in self.intervals().items():
            coordinate = simulator.coordinates[name]
            clause = f"{name} within {show(low)} to {show(high)} {coordinate.unit}".strip()
            if name in simulator.limits:
                clause += " (was {} to {})".format(*map(show, simulator.limits[name]))
            if coordinate.observed_as not in (None, *simulator.observation_names):
                clause += " (now observed)"
            clauses.append(clause)
        effect = "walls stop the robot" if self.mode == "wall" else "leaving ends the episode"
        return f"{', '.join(clauses)}; {effect}" if clauses else "unchanged"


@dataclass(frozen=True)
class Joints(Scaling):
    """The range of all or some `joints`, scaled about its point nearest to the rest pose."""

    joints: Names = None

    family = "joints"
    part = "S"
    quantity = "joint range"
    rules: ClassVar[Mapping[str, Rule]] = {"scale": FACTOR, "joints": patterns}


class _Blur(Stage):
    """Adds noise to one Box, which is the observation or the `key` entry of it."""

    blurs = True

    def __init__(
        self, std: Any, chosen: np.ndarray, space: Box, key: str | None, streams: Streams
    ) -> None:
        self.std, self.chosen, self.space, self.key, self.streams = std, chosen, space, key, streams
        self.size, self.fixed = len(chosen), None
        if not isinstance(std, np.ndarray):
            self.fixed = np.array(std) if chosen.all() else std * chosen
        self.is_vector = len(space.shape) == 1 and space.dtype.kind == "f"

    def observe(self, observation: Any, rows: Rows) -> Any:
        array = observation if self.key is None else observation[self.key]
        noise = self.streams.random(self.size, rows)
        noise *= column(at(self.std, rows)) * self.chosen if self.fixed is None else self.fixed
        if self.is_vector and rows is ...:
            array += noise
            return observation
        clean = array[rows]
        noisy = clean + noise.reshape(clean.shape)
        if array.dtype.kind != "f":
            noisy = np.clip(np.rint(noisy), self.space.low, self.space.high)
        array[rows] = noisy
        return observation


@dataclass(frozen=True)
class Noise(Shift):
    """Gaussian noise of deviation `std` on all or some `entries` of the observation."""

    std: Number = 0.0
    entries: Names = None

    family = "noise"
    part = "S"
    amounts = ("std",)
    rules: ClassVar[Mapping[str, Rule]] = {"std": Within(0, 1e6), "entries": patterns}

    def bind(self, assembly: Assembly) -> None:
        whole = assembly.observation_space
        spaces: dict[Any, Any] = dict(whole.spaces) if isinstance(whole, Dict) else {None: whole}
        if not all(isinstance(space, Box) for space in spaces.values()):
            raise self.cannot_apply(f"it needs Box observations, and these are {whole}")
        sizes = [space.low.size for space in spaces.values()]
        chosen = np.ones(sum(sizes), bool)
        if self.entries is not None:
            chosen = select("observation entry", self.entries, assembly.observation_names, {})
        if self.std == 0:
            return
        std = assembly.live("noise_std", self.std)
        streams = assembly.streams.setdefault("noise", noise_for(assembly.shape))
        masks = np.split(chosen, np.cumsum(sizes)[:-1])
        for (key, space), mask in zip(list(spaces.items()), masks, strict=True):
            assembly.stages.append(_Blur(std, mask, space, key, streams))
            if space.dtype.kind == "f":
                reach = np.where(mask.reshape(space.shape), np.inf, 0)
                spaces[key] = box(space.low - reach, space.high + reach, space.dtype)
        assembly.observation_space = spaces.get(None) or Dict(list(spaces.items()))

    def sentence(self, simulator: Simulator) -> str:
        where = ", ".join(self.entries or ["every entry"])
        return f"Gaussian noise of deviation {show(self.std)} on {where} of the observation"


class _Rearrange(Stage):
    def __init__(self, order: np.ndarray, blank: np.ndarray) -> None:
        self.order, self.blank = np.where(blank, 0, order), np.flatnonzero(blank)

    def observe(self, observation: Any, rows: Rows) -> Any:
        rearranged = observation.take(self.order, -1)
        if len(self.blank):
            rearranged.T[self.blank] = 0
        return rearranged


def _permutation(name: str, value: Any) -> Any:
    rule = Within(0, 2**31, whole=True).constant
    if isinstance(value, tuple):
        return tuple(rule(name, index) for index in value)
    return rule(f"{name} (a seed, or a list of indices)", value)


@dataclass(frozen=True)
class Sensors(Shift):
    """Drops entries of the observation, then appends `pad` zeros, then permutes the entries.

    `permute` is a seed, or for each new entry its old index. These fix the space, so none varies.
    """

    drop: Names = None
    pad: int = 0
    permute: Any = None

    family = "sensors"
    part = "S"
    amounts = ("drop", "pad", "permute")
    rules: ClassVar[Mapping[str, Rule]] = {
        "drop": patterns,
        "pad": Within(0, _MOST_PADDING, whole=True).constant,
        "permute": _permutation,
    }

    def bind(self, assembly: Assembly) -> None:
        space = assembly.vector_space(self)
        size = len(assembly.observation_names)
        dropped = select("observation entry", self.drop or (), assembly.observation_names, {})
        if dropped.all():
            raise self.cannot_apply("it would leave no entry of the observation")
        taken = [int(name[4:]) + 1 for name in assembly.observation_names if name[:4] == "pad#"]
        first = max(taken, default=0)
        padding = [f"pad#{first + index}" for index in range(self.pad)]
        assembly.append_entries(padding, -math.inf, math.inf)
        order = np.append(np.flatnonzero(~dropped), size + np.arange(self.pad))
        if isinstance(self.permute, tuple):
            if sorted(self.permute) != list(range(len(order))):
                raise ValueError(f"sensors permute must list each of 0 to {len(order) - 1} once")
            order = order[list(self.permute)]
        elif self.permute is not None:
            # RandomState, unlike Generator, promises the same numbers in every NumPy release.
            order = np.random.RandomState(self.permute).permutation(order)
        space = assembly.vector_space(self)
        assembly.stages.append(_Rearrange(order, order >= size))
        assembly.observation_space = box(space.low[order], space.high[order], space.dtype)
        assembly.observation_names = tuple(assembly.observation_names[index] for index in order)

    def sentence(self, simulator: Simulator) -> str:
        clauses = []
        if self.drop:
            names = simulator.observation_names
            try:
                dropped = select("observation entry", self.drop, names, {})
            except ValueError:  # The entry is one that an earlier shift added.
                clauses.append(f"{', '.join(self.drop)} dropped")
            else:
                which = listed(names, dropped) if dropped.sum() <= 6 else ", ".join(self.drop)
                clauses.append(f"{dropped.sum()} of {len(names)} entries dropped ({which})")
        if self.pad:
            clauses.append(f"{self.pad} zeros appended")
        if self.permute is not None:
            clauses.append(f"entries permuted ({show(self.permute)})")
        return "; ".join(clauses) or "unchanged"
