"""The cart-pole of Barto, Sutton and Anderson (1983)."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Discrete

from tlenvs.sim.base import Outcome, Parameter
from tlenvs.sim.streams import Rows
from tlenvs.tasks.small.base import SmallTask, start_range, symmetric_box
from tlenvs.tasks.small.canvas import AGENT, FAINT, INK, LINK, Canvas

_TRACK = 2.4
_LEAN = 12 * 2 * math.pi / 360
_RUNAWAY = 1e4
"""A spin, in rad/s, that only the integrator's own instability reaches."""


class CartPole(SmallTask):
    """CartPole-v1. With `continuous`, the action is a share of `force_mag`, from -1 to 1."""

    defaults: ClassVar[dict[str, Any]] = {"sutton_barto_reward": False, "continuous": False}
    parameters: ClassVar[dict[str, Parameter]] = {
        "gravity": Parameter(9.8, 0, 1e3, "m/s²"),
        "masscart": Parameter(1.0, 1e-3, 1e3, "kg"),
        "masspole": Parameter(0.1, 1e-3, 1e3, "kg"),
        "length": Parameter(0.5, 1e-2, 1e2, "m"),
        "force_mag": Parameter(10.0, 0, 1e3, "N"),
        "damping": Parameter(0.0, 0, 50, "N·s/m"),
    }
    scalable: ClassVar[dict[str, dict[str, str]]] = {
        "gravity": {"gravity": "gravity"},
        "mass": {"cart": "masscart", "pole": "masspole"},
        "morphology": {"pole": "length"},
        "gear": {"cart": "force_mag"},
    }
    honours = ("spread", "torque", "wind")
    state_names = ("state", "fallen")
    objective = ("survive",)
    dt = 0.02
    render_fps = 50

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        self.state = self.zeros(4)
        self.fallen = np.zeros(shape, bool)
        self.observation_space = symmetric_box(2 * _TRACK, np.inf, 2 * _LEAN, np.inf)
        self.observation_names = ("cart.pos", "cart.vel", "pole.pos", "pole.vel")
        if self.options.continuous:
            self.action_space, self.action_names = symmetric_box(1), ("cart",)
        else:
            self.action_space, self.action_names = Discrete(2), ("left", "right")
        survive, fall = (0.0, -1.0) if self.options.sutton_barto_reward else (1.0, 0.0)
        self.reward_terms = {"survive": survive, "fall": fall, "dist": 0.0}
        self.coordinates = {
            "x": self.coordinate(0, 1, "m", observed_as="cart.pos"),
            "pitch": self.coordinate(2, 3, "rad", observed_as="pole.pos"),
        }
        self.limits = {"x": (-_TRACK, _TRACK), "pitch": (-_LEAN, _LEAN)}

    def derive(self) -> None:
        p = self.p
        self._mass, self._moment = p.masspole + p.masscart, p.masspole * p.length
        self._wind = self.ops.columns(p.wind)[0] if p.wind.any() else None
        self._is_damped = np.any(p.damping)
        self._limit = self.action_limits(1)[0]

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        self.state[rows] = self.draw_start(*start_range(options, -0.05, 0.05), 4, rows)
        self.fallen[rows] = False

    def advance(self, action: Any) -> None:
        ops, p, mass, moment, dt = self.ops, self.p, self._mass, self._moment, self.dt
        x, speed, angle, spin = ops.columns(self.state)
        if self.options.continuous:
            push = ops.columns(action.astype(float))[0]
            force = ops.clip(push, -self._limit, self._limit) * p.force_mag
        else:
            force = ops.where(ops.value(action), p.force_mag, -p.force_mag)
        if self._wind is not None:
            force = force + self._wind
        if self._is_damped:
            force = force - p.damping * speed
        cos, sin = ops.cos(angle), ops.sin(angle)
        # The order of operations is Gymnasium's, so that the rounding is too.
        thrust = (force + moment * (spin * spin) * sin) / mass
        arm = p.length * (4 / 3 - p.masspole * (cos * cos) / mass)
        swing = (p.gravity * sin - cos * thrust) / arm
        acceleration = thrust - moment * swing * cos / mass
        self.store(x + dt * speed, speed + dt * acceleration, angle + dt * spin, spin + dt * swing)

    def outcome(self, action: Any) -> Outcome:
        ops = self.ops
        x, _, angle, spin = ops.columns(self.state)
        (left, right), (back, forward) = self.limits["x"], self.limits["pitch"]
        ended = (x < left) | (x > right) | (angle < back) | (angle > forward)
        fallen = ops.value(self.fallen)
        has_fallen = ops.any(fallen)
        # As in Gymnasium, steps after the end earn nothing.
        survived = 1.0 - (ended & fallen) if has_fallen else 1.0
        self.fallen[...] = ended | fallen
        if (has_fallen or forward is not _LEAN) and ops.any(runaway := abs(spin) > _RUNAWAY):
            self.state[runaway if np.ndim(runaway) else ...] = 0
            self.diverged = np.full(self.shape, runaway) | self.diverged if self.shape else True
        reward = 0.0 - ended if self.options.sutton_barto_reward else survived
        return reward, self.stack(survived, ended, abs(x)), ended, {}

    def set_observation(self, observation: Any) -> None:
        self.state[...] = observation
        self.fallen[...] = False

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        x, _, angle, _ = state
        canvas = Canvas((-3, -1), (3, 3))
        canvas.line([(-3, 0), (3, 0)], 0.03, FAINT)
        canvas.block((x, 0), 0.6, 0.3, INK)
        length = 2 * values["length"]
        canvas.line([(x, 0), (x + length * math.sin(angle), length * math.cos(angle))], 0.09, LINK)
        canvas.disc((x, 0), 0.06, AGENT)
        return canvas
