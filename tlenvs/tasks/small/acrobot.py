"""Sutton's (1996) acrobot: two hanging links, driven at the elbow."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Discrete

from tlenvs.sim.base import Outcome, Parameter
from tlenvs.sim.streams import Rows
from tlenvs.tasks.small.base import SmallTask, start_range, symmetric_box
from tlenvs.tasks.small.canvas import AGENT, GOAL, INK, LINK, Canvas

_FASTEST = (4 * math.pi, 9 * math.pi)
_RUNAWAY = 1e6
"""A spin, in rad/s before it is clipped, that the source's integrator stays far below."""


class Acrobot(SmallTask):
    """Acrobot-v1. A link's inertia follows its mass and length. `goal` is the tip's height."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "gravity": Parameter(9.8, 0, 1e3, "m/s²"),
        "mass1": Parameter(1.0, 1e-2, 1e2, "kg"),
        "mass2": Parameter(1.0, 1e-2, 1e2, "kg"),
        "length1": Parameter(1.0, 0.1, 10, "m"),
        "length2": Parameter(1.0, 0.1, 10, "m"),
        "gear": Parameter(1.0, 0, 1e3, "N·m"),
        "damping": Parameter(0.0, 0, 5, "N·m·s"),
        "goal": Parameter((1.0,), -20, 20, "m", part="R"),
    }
    scalable: ClassVar[dict[str, dict[str, str]]] = {
        "gravity": {"gravity": "gravity"},
        "mass": {"link1": "mass1", "link2": "mass2"},
        "morphology": {"link1": "length1", "link2": "length2"},
        "gear": {"elbow": "gear"},
    }
    honours = ("spread", "wind")
    state_names = ("state", "directions")
    objective = ("time",)
    rest_action = 1
    dt = 0.2
    render_fps = 15

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        self.state = self.zeros(4)
        self.directions = self.zeros(4)
        """The cosine and sine of each joint, as observed."""
        self.observation_space = symmetric_box(1, 1, 1, 1, *_FASTEST)
        joints = ("shoulder", "elbow")
        self.observation_names = (
            *(f"{joint}.{kind}" for joint in joints for kind in ("cos", "sin")),
            *(f"{joint}.vel" for joint in joints),
        )
        self.action_space, self.action_names = Discrete(3), ("negative", "coast", "positive")
        self.reward_terms = {"time": -1.0, "height": 0.0}
        self.coordinates = {
            joint: self.coordinate(index, index + 2, "rad", is_joint=True)
            for index, joint in enumerate(joints)
        }

    def derive(self) -> None:
        p, columns = self.p, self.ops.columns
        centre1, centre2 = p.length1 / 2, p.length2 / 2
        square1, square2 = p.length1 * p.length1, p.length2 * p.length2
        lever = p.length1 * centre2
        coupling = p.mass2 * lever
        inertia1, inertia2 = p.mass1 * square1, p.mass2 * square2
        spans = inertia1 / 4, square1 + square2 / 4, square2 / 4
        self._inertias = self.constants(
            p.mass2, lever, inertia1, inertia2, *spans, p.mass2 * spans[2] + inertia2
        )
        weights = p.mass1 * centre1 + p.mass2 * p.length1, p.mass2 * centre2
        self._forces = self.constants(
            coupling, -coupling, 2 * coupling, *(each * p.gravity for each in weights), math.pi / 2
        )
        self._spans = self.constants(self.dt / 2, self.dt / 2, self.dt, self.dt / 6)
        self._wind = columns(p.wind)[0] * centre1 if p.wind.any() else None
        self._is_damped = np.any(p.damping)
        self._goal = columns(p.goal)[0]

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        start = self.draw_start(*start_range(options, -0.1, 0.1), 4, rows)
        self.state[rows] = start.astype(np.float32)

    def begin(self, rows: Rows, displaced: bool) -> None:
        if displaced:
            self.state[rows, 2:] = np.clip(self.state[rows, 2:], np.negative(_FASTEST), _FASTEST)
        # Gymnasium's first observation, unlike its others, is worked out in single precision.
        angles = self.state[rows, :2].astype(np.float32)
        self.directions[rows, ::2], self.directions[rows, 1::2] = np.cos(angles), np.sin(angles)

    def _accelerations(self, q1: Any, q2: Any, w1: Any, w2: Any, torque: Any) -> tuple[Any, Any]:
        """The equations of Sutton and Barto's book, rounded in Gymnasium's order."""
        ops = self.ops
        mass2, lever, inertia1, inertia2, upper, both, lower, about_elbow = self._inertias
        coupling, against, coriolis, weight1, weight2, quarter_turn = self._forces
        reach, sin = lever * ops.cos(q2), ops.sin(q2)
        d1 = upper + mass2 * (both + (reach + reach)) + inertia1 + inertia2
        d2 = mass2 * (lower + reach) + inertia2
        phi2 = weight2 * ops.cos(q1 + q2 - quarter_turn)
        phi1 = against * ops.power(w2, 2.0) * sin - coriolis * w2 * w1 * sin
        phi1 = phi1 + weight1 * ops.cos(q1 - quarter_turn) + phi2
        if self._wind is not None:
            phi1 = phi1 - self._wind * ops.cos(q1)
        if self._is_damped:
            phi1, torque = phi1 + self.p.damping * w1, torque - self.p.damping * w2
        drive = torque + d2 / d1 * phi1 - coupling * ops.power(w1, 2.0) * sin - phi2
        elbow = drive / (about_elbow - ops.power(d2, 2.0) / d1)
        return -(d2 * elbow + phi1) / d1, elbow

    def advance(self, action: Any) -> None:
        ops, (*spans, sixth) = self.ops, self._spans
        torque = (ops.value(action) - 1) * self.p.gear
        q1, q2, w1, w2 = start = tuple(ops.columns(self.state))
        slopes = [(w1, w2, *self._accelerations(q1, q2, w1, w2, torque))]
        for span in spans:
            v1, v2, a1, a2 = slopes[-1]
            trial = q1 + span * v1, q2 + span * v2, w1 + span * a1, w2 + span * a2
            slopes.append((*trial[2:], *self._accelerations(*trial, torque)))
        q1, q2, w1, w2 = (
            value + sixth * (k1 + (k2 + k2) + (k3 + k3) + k4)
            for value, k1, k2, k3, k4 in zip(start, *slopes, strict=True)
        )
        fast1, fast2 = _FASTEST
        spins = ops.clip(w1, -fast1, fast1), ops.clip(w2, -fast2, fast2)
        self.store(self._wrapped(q1), self._wrapped(q2), *spins)
        if ops.any(runaway := abs(w1) + abs(w2) > _RUNAWAY):
            self.diverge(runaway)

    def _wrapped(self, angle: Any) -> Any:
        ops = self.ops
        while ops.any((size := abs(angle)) > math.pi):
            # A turn at a time rounds as Gymnasium does, but would never end for a huge angle.
            if ops.any(size > 100):
                angle = ops.where(size > 100, angle % math.tau, angle)
            angle = angle - math.tau * (angle > math.pi) + math.tau * (angle < -math.pi)
        return angle

    def outcome(self, action: Any) -> Outcome:
        ops = self.ops
        q1, q2, _, _ = ops.columns(self.state)
        cos1, sin1, cos2, sin2 = ops.cos(q1), ops.sin(q1), ops.cos(q2), ops.sin(q2)
        self.store(cos1, sin1, cos2, sin2, into=self.directions)
        height = self.p.length2 * (sin1 * sin2 - cos1 * cos2) - self.p.length1 * cos1
        arrived = height > self._goal
        return arrived - 1.0, self.stack(1.0 - arrived, height), arrived, {}

    def observe(self) -> Any:
        return self.joined(self.directions, self.state[..., 2:])

    def set_observation(self, observation: Any) -> None:
        self.directions[...] = observation[..., :4]
        self.state[..., :2] = np.arctan2(self.directions[..., 1::2], self.directions[..., ::2])
        self.state[..., 2:] = observation[..., 4:]

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        angles, lengths = np.cumsum(state[:2]), [values["length1"], values["length2"]]
        elbow, tip = np.cumsum([lengths * np.sin(angles), lengths * -np.cos(angles)], 1).T
        canvas = Canvas((-3, -3), (3, 3))
        canvas.line([(-3, values["goal"][0]), (3, values["goal"][0])], 0.03, GOAL)
        canvas.line([(0, 0), elbow], 0.2, LINK)
        canvas.line([elbow, tip], 0.2, AGENT)
        canvas.disc((0, 0), 0.06, INK)
        return canvas
