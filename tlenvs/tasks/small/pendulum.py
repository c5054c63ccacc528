"""The pendulum that must be swung up."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from tlenvs.sim.base import Outcome, Parameter
from tlenvs.sim.streams import Rows
from tlenvs.tasks.small.base import SmallTask, number_in, symmetric_box
from tlenvs.tasks.small.canvas import AGENT, INK, Canvas

_FASTEST = 8.0
_STRONGEST = 2.0
_SINGLE_COST = float(np.float32(0.001))


class Pendulum(SmallTask):
    """Pendulum-v1. The angle is zero upright, and grows anticlockwise."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "g": Parameter(10.0, -1e3, 1e3, "m/s²"),
        "m": Parameter(1.0, 1e-3, 1e3, "kg"),
        "l": Parameter(1.0, 1e-2, 1e2, "m"),
        "gear": Parameter(1.0, 0, 1e3),
        "damping": Parameter(0.0, 0, 5, "N·m·s"),
        "goal": Parameter((0.0,), -math.pi, math.pi, "rad", part="R"),
    }
    scalable: ClassVar[dict[str, dict[str, str]]] = {
        "gravity": {"gravity": "g"},
        "mass": {"pole": "m"},
        "morphology": {"pole": "l"},
        "gear": {"hinge": "gear"},
    }
    honours = ("spread", "torque", "wind")
    objective = ("angle",)
    dt = 0.05

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        self.state = self.zeros(2)
        self.observation_space = symmetric_box(1, 1, _FASTEST)
        self.observation_names = ("hinge.cos", "hinge.sin", "hinge.vel")
        self.action_space, self.action_names = symmetric_box(_STRONGEST), ("hinge",)
        self.reward_terms = {"angle": -1.0, "speed": -0.1, "ctrl": -0.001}
        self.coordinates = {
            "pitch": self.coordinate(0, 1, "rad", is_joint=True),
            "speed": self.coordinate(1, None, "rad/s", observed_as="hinge.vel"),
        }

    def derive(self) -> None:
        p, columns = self.p, self.ops.columns
        self._fall = 3 * p.g / (2 * p.l)
        mobility = 3.0 / (p.m * (p.l * p.l))
        self._drive = mobility * p.gear
        self._single_drive = self.ops.single(self._drive)
        # The share of the spin that damping leaves after a step, exactly and so never unstable.
        self._kept = np.exp(-mobility * p.damping * self.dt) if np.any(p.damping) else None
        self._wind = mobility * p.l / 2 * columns(p.wind)[0] if p.wind.any() else None
        self._goal = columns(p.goal)[0] if p.goal.any() else None
        self._limit = self.action_limits(_STRONGEST)[0]

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        high = np.array([number_in(options, "x_init", math.pi), number_in(options, "y_init", 1.0)])
        self.state[rows] = self.draw_start(-high, high, 2, rows)

    def begin(self, rows: Rows, displaced: bool) -> None:
        if displaced:
            self.state[rows, 1] = np.clip(self.state[rows, 1], -_FASTEST, _FASTEST)

    def advance(self, action: Any) -> None:
        ops = self.ops
        angle, spin = ops.columns(self.state)
        torque = ops.clip(ops.doubles(action)[0], -self._limit, self._limit)
        if action.dtype == np.float32:
            # Gymnasium's products with such an action stay in single precision.
            drive, effort = ops.single(self._single_drive * torque), ops.single_square(torque)
            cost = ops.single(_SINGLE_COST * effort)
        else:
            effort = ops.power(torque, 2)
            drive, cost = self._drive * torque, 0.001 * effort
        error = angle if self._goal is None else angle - self._goal
        error = ops.power((error + math.pi) % math.tau - math.pi, 2)
        speed = ops.power(spin, 2)
        self._score = -(error + 0.1 * speed + cost), self.stack(error, speed, effort)
        acceleration = self._fall * ops.sin(angle) + drive
        if self._wind is not None:
            acceleration = acceleration - self._wind * ops.cos(angle)
        if self._kept is not None:
            spin = spin * self._kept
        spin = ops.clip(spin + acceleration * self.dt, -_FASTEST, _FASTEST)
        self.store(angle + spin * self.dt, spin)

    def outcome(self, action: Any) -> Outcome:
        return *self._score, False, {}

    def observe(self) -> Any:
        angle, spin = self.ops.columns(self.state)
        return self.stack(self.ops.cos(angle), self.ops.sin(angle), spin, dtype=np.float32)

    def set_observation(self, observation: Any) -> None:
        cos, sin, spin = np.asarray(observation, float).T
        self.state[..., 0], self.state[..., 1] = np.arctan2(sin, cos), spin

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        angle, length = state[0], values["l"]
        canvas = Canvas((-2.2, -2.2), (2.2, 2.2))
        canvas.line([(0, 0), (-length * math.sin(angle), length * math.cos(angle))], 0.18, AGENT)
        canvas.disc((0, 0), 0.05, INK)
        return canvas
