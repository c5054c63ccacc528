"""Shifts of the initial states, μ0."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tlenvs.shifts.base import Rule, Shift, select, table_of
from tlenvs.shifts.dynamics import Scale, knob_of
from tlenvs.shifts.stages import Assembly, Stage, at
from tlenvs.shifts.state import coordinate_of
from tlenvs.shifts.values import FACTOR_OR_ZERO, Number, Within, show
from tlenvs.sim.base import Coordinate, Simulator
from tlenvs.sim.streams import Rows

_OFFSET = Within(-1e4, 1e4)
_PLACES = ("x", "y", "height", "pitch")


class _Displace(Stage):
    def __init__(self) -> None:
        self.positions: list[tuple[Coordinate, Any]] = []
        self.velocities: list[tuple[Any, Any]] = []

    def place(self, rows: Rows) -> None:
        for coordinate, offset in self.positions:
            coordinate.displace(at(offset, rows), rows)
        for velocity, offset in self.velocities:
            velocity()[rows] += at(offset, rows)


@dataclass(frozen=True)
class Init(Shift):
    """Another start: `spread` scales the robot's own randomness, and the rest are offsets.

    `speed` is added along x. `posture` and `velocity` map coordinates, such as joints, to offsets;
    each joint that a wildcard matches draws its own. A robot that would start in the floor is
    lifted clear of it.
    """

    spread: Number = None
    x: Number = None
    y: Number = None
    height: Number = None
    pitch: Number = None
    speed: Number = None
    posture: Any = None
    velocity: Any = None

    family = "init"
    part = "μ0"
    rules: ClassVar[Mapping[str, Rule]] = {
        "spread": FACTOR_OR_ZERO,
        **dict.fromkeys((*_PLACES, "speed"), _OFFSET),
        "posture": table_of(_OFFSET),
        "velocity": table_of(_OFFSET),
    }
    amounts = tuple(rules)

    def _offsets(self, simulator: Simulator) -> list[tuple[str, bool, Number]]:
        """Each offset: its coordinate, whether it is one of velocity, and its size."""
        offsets = [(name, False, getattr(self, name)) for name in _PLACES]
        offsets.append(("x", True, self.speed))
        joints = [name for name, each in simulator.coordinates.items() if each.is_joint]
        for is_velocity, table in enumerate((self.posture, self.velocity)):
            for pattern, value in (table or {}).items():
                names = [pattern] if pattern in simulator.coordinates else joints
                chosen = np.flatnonzero(select("joint", [pattern], names, simulator.groups))
                offsets += [(names[index], bool(is_velocity), value) for index in chosen]
        return [offset for offset in offsets if offset[2] is not None]

    def bind(self, assembly: Assembly) -> None:
        simulator = assembly.simulator
        stage = _Displace()
        for name, is_velocity, value in self._offsets(simulator):
            coordinate = coordinate_of(self, simulator, name)
            if not coordinate.movable or (is_velocity and coordinate.velocity is None):
                raise self.cannot_apply(f"the start of {name} cannot be set in this env")
            if value != 0:
                label = f"init_{name}_velocity" if is_velocity else f"init_{name}"
                offset = assembly.live(label, value, within_episodes=False)
                if is_velocity:
                    stage.velocities.append((coordinate.velocity, offset))
                else:
                    stage.positions.append((coordinate, offset))
        spreads = self.spread not in (None, 1)
        if spreads:
            knob_of(self, simulator, "spread")
            spread = assembly.live("init_spread", self.spread, within_episodes=False)
            assembly.stages.append(Scale("spread", spread, np.ones(1, bool)))
        if spreads or stage.positions or stage.velocities:
            assembly.stages.append(stage)

    def sentence(self, simulator: Simulator) -> str:
        clauses = [] if self.spread is None else [f"the start's spread ×{show(self.spread)}"]
        alike: dict[tuple[str, str], list[str]] = {}
        for name, is_velocity, value in self._offsets(simulator):
            unit = simulator.coordinates[name].unit + "/s" * is_velocity
            verb = "velocity changed" if is_velocity else "moved"
            alike.setdefault((verb, f"{show(value)} {unit}".strip()), []).append(name)
        clauses += [f"{', '.join(names)} {verb} by {by}" for (verb, by), names in alike.items()]
        return "; ".join(clauses) or "unchanged"
