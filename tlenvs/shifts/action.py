"""Shifts of the actions, A."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Discrete

from tlenvs.shifts.base import Rule, Shift, listed, patterns, select
from tlenvs.shifts.dynamics import Names, Scale
from tlenvs.shifts.stages import Assembly, Stage, box
from tlenvs.shifts.values import FACTOR, Number, Within, extent, show
from tlenvs.sim.base import Settings, Simulator
from tlenvs.sim.streams import Rows

_LONGEST_DELAY = 1000


def _is_vector(space: Any) -> bool:
    return isinstance(space, Box) and len(space.shape) == 1 and space.dtype in ("f4", "f8")


class _TorqueLimit(Stage):
    """Clips to the range that all torque shifts leave, so that cost and motion agree."""

    def __init__(self, space: Box) -> None:
        self.space = space
        self.widest = np.ones(space.shape)

    def ends(self, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high, dtype = self.space.low, self.space.high, self.space.dtype
        return (low * factors).astype(dtype), (high * factors).astype(dtype)

    def configured(self, settings: Settings, rows: Rows) -> None:
        factors = settings.factors["torque"]
        if rows is ...:
            self.low, self.high = self.ends(factors)
        elif factors.ndim > 1:
            self.low[rows], self.high[rows] = self.ends(factors)

    def act(self, action: Any) -> Any:
        return np.minimum(np.maximum(action, self.low), self.high)


@dataclass(frozen=True)
class Torque(Shift):
    """A narrower or wider action range for all or some `joints`. Actions outside it are clipped.

    An action inside both ranges gives the same torque and cost as in the source. When `scale`
    varies, the action space is the widest range.
    """

    scale: Number = 1.0
    joints: Names = None

    family = "torque"
    part = "A"
    rules: ClassVar[Mapping[str, Rule]] = {"scale": FACTOR, "joints": patterns}

    def bind(self, assembly: Assembly) -> None:
        simulator = assembly.simulator
        space: Any = simulator.action_space
        if not _is_vector(space) or not space.is_bounded():
            raise self.cannot_apply(f"it needs a bounded vector of actions, and this is {space}")
        names = simulator.action_names
        remaining = np.array([names.index(name) for name in assembly.action_names])
        chosen = np.zeros(len(names), bool)
        chosen[remaining] = select("joint", self.joints, assembly.action_names, simulator.groups)
        limit = next((each for each in assembly.stages if isinstance(each, _TorqueLimit)), None)
        if limit is None:
            assembly.stages.insert(0, limit := _TorqueLimit(space))
        limit.widest = limit.widest * np.where(chosen, extent(self.scale)[1], 1.0)
        if limit.widest.max() > 1 and "torque" not in simulator.knobs:
            raise self.cannot_apply("this env's own limits cannot be widened; keep scale within 1")
        if np.any(chosen & ((space.low > 0) | (space.high < 0))):
            raise self.cannot_apply("a range that leaves out zero has no scale")
        assembly.stages.append(Scale("torque", assembly.live("torque_scale", self.scale), chosen))
        low, high = limit.ends(limit.widest)
        assembly.action_space = box(low[remaining], high[remaining], space.dtype)

    def sentence(self, simulator: Simulator) -> str:
        space: Any = simulator.action_space
        chosen = select("joint", self.joints, simulator.action_names, simulator.groups)
        whose = "every actuator" if chosen.all() else listed(simulator.action_names, chosen)
        limit = float(space.high[chosen].max())
        after = f" to {show(limit * self.scale)}" if isinstance(self.scale, float) else ""
        return f"the range of {whose} ×{show(self.scale)}, from a limit of {show(limit)}{after}"


class _FillIn(Stage):
    def __init__(self, kept: np.ndarray, rest: np.ndarray, shape: tuple[int, ...]) -> None:
        self.kept = kept
        self.rest = np.broadcast_to(rest, (*shape, len(rest)))

    def act(self, action: Any) -> Any:
        whole = self.rest.astype(action.dtype, order="C")
        whole.T[self.kept] = action.T
        return whole


class _Renumber(Stage):
    def __init__(self, kept: np.ndarray) -> None:
        self.kept = kept

    def act(self, action: Any) -> Any:
        return self.kept[action]


@dataclass(frozen=True)
class Crippled(Shift):
    """Takes `joints` out of the action space, with zero for their action.

    Discrete actions go by name too.
    """

    joints: Names = None

    family = "crippled"
    part = "A"
    amounts = ("joints",)
    rules: ClassVar[Mapping[str, Rule]] = {"joints": patterns}

    def bind(self, assembly: Assembly) -> None:
        space: Any = assembly.action_space
        names = assembly.action_names
        if not (_is_vector(space) or isinstance(space, Discrete)):
            raise self.cannot_apply(f"it needs a vector or a choice of actions, not {space}")
        kept = np.flatnonzero(~select("joint", self.joints or (), names, assembly.simulator.groups))
        if not len(kept):
            raise self.cannot_apply("it would leave no action")
        assembly.action_names = tuple(names[index] for index in kept)
        if isinstance(space, Discrete):
            choices = kept + int(space.start)
            assembly.stages.append(_Renumber(choices))
            assembly.action_space = Discrete(len(kept))
            assembly.rest_action = int(np.argmax(choices == assembly.rest_action))
        else:
            rest = np.clip(assembly.rest_action, space.low, space.high)
            assembly.stages.append(_FillIn(kept, rest, assembly.shape))
            assembly.action_space = box(space.low[kept], space.high[kept], space.dtype)
            assembly.rest_action = rest[kept]

    def sentence(self, simulator: Simulator) -> str:
        names = simulator.action_names
        lost = select("joint", self.joints or (), names, simulator.groups)
        return f"{listed(names, lost) or 'nothing'} removed: {(~lost).sum()} of {len(names)} left"


class _Queue(Stage):
    state = ("queue",)

    def __init__(self, steps: Any, longest: int, rest: np.ndarray, shape: tuple[int, ...]) -> None:
        self.steps, self.rest = steps, rest
        self.queue = np.zeros((longest + 1, *shape, *rest.shape), rest.dtype)
        self.rows = (np.arange(shape[0]),) if shape and np.ndim(steps) else ()

    def start(self, rows: Rows) -> None:
        self.queue[:, rows] = self.rest

    def act(self, action: Any) -> Any:
        queue = self.queue
        queue[1:] = queue[:-1]
        queue[0] = action
        return queue[self.steps, *self.rows].astype(getattr(action, "dtype", int))


@dataclass(frozen=True)
class Delay(Shift):
    """Actions take effect, and are paid for, `steps` steps late. Until then the robot rests."""

    steps: Number = 0

    family = "delay"
    part = "A"
    amounts = ("steps",)
    rules: ClassVar[Mapping[str, Rule]] = {"steps": Within(0, _LONGEST_DELAY, whole=True)}

    def bind(self, assembly: Assembly) -> None:
        space = assembly.action_space
        if isinstance(space, Box):
            rest = np.clip(assembly.rest_action, space.low, space.high).astype(float)
        elif isinstance(space, Discrete):
            rest = np.array(assembly.rest_action if assembly.rest_action in space else space.start)
        else:
            raise self.cannot_apply(f"it needs Box or Discrete actions, not {space}")
        steps = assembly.live("delay_steps", self.steps)
        assembly.stages.append(_Queue(steps, int(extent(self.steps)[1]), rest, assembly.shape))

    def sentence(self, simulator: Simulator) -> str:
        is_timed = isinstance(self.steps, int) and simulator.dt != 1
        seconds = f" ({show(self.steps * simulator.dt)} s)" if is_timed else ""
        return f"actions arrive {show(self.steps)} step{'s' * (self.steps != 1)}{seconds} late"
