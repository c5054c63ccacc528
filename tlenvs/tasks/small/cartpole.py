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
_ON_TRACK, _UPRIGHT = (-_TRACK, _TRACK), (-_LEAN, _LEAN)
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
            self.best_action = self._regulate
        else:
            self.action_space, self.action_names = Discrete(2), ("left", "right")
        survive, fall = (0.0, -1.0) if self.options.sutton_barto_reward else (1.0, 0.0)
        self.reward_terms = {"survive": survive, "fall": fall, "dist": 0.0}
        self.coordinates = {
            "x": self.coordinate(0, 1, "m", observed_as="cart.pos"),
            "pitch": self.coordinate(2, 3, "rad", observed_as="pole.pos"),
        }
        self.limits = {"x": _ON_TRACK, "pitch": _UPRIGHT}

    def derive(self) -> None:
        p = self.p
        totals = p.masspole + p.masscart, p.masspole * p.length
        self._terms = self.constants(*totals, p.masspole, p.length, p.gravity, 4 / 3, self.dt)
        self._forces = self.constants(p.force_mag, -p.force_mag)
        self._wind = self.ops.columns(p.wind)[0] if p.wind.any() else None
        changed = (getattr(p, name) != each.default for name, each in self.parameters.items())
        self._is_altered = any(map(np.any, (*changed, p.torque != 1, p.wind)))
        self._is_damped = np.any(p.damping)
        self._limit = self.action_limits(1)[0]
        self._regulator: np.ndarray | None = None

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        self.state[rows] = self.draw_start(*start_range(options, -0.05, 0.05), 4, rows)
        self.fallen[rows] = False

    def advance(self, action: Any) -> None:
        ops, p = self.ops, self.p
        mass, moment, pole, length, gravity, four_thirds, dt = self._terms
        x, speed, angle, spin = ops.columns(self.state)
        if self.options.continuous:
            push = ops.doubles(action)[0]
            force = ops.clip(push, -self._limit, self._limit) * p.force_mag
        else:
            force = ops.where(ops.value(action), *self._forces)
        if self._wind is not None:
            force = force + self._wind
        if self._is_damped:
            force = force - p.damping * speed
        cos, sin = ops.cos(angle), ops.sin(angle)
        # The order of operations is Gymnasium's, so that the rounding is too.
        thrust = (force + moment * (spin * spin) * sin) / mass
        arm = length * (four_thirds - pole * (cos * cos) / mass)
        swing = (gravity * sin - cos * thrust) / arm
        acceleration = thrust - moment * swing * cos / mass
        new_x, new_angle = x + dt * speed, angle + dt * spin
        if self._is_altered:
            new_x = self._within_space(x, new_x, _TRACK, self.limits["x"])
            new_angle = self._within_space(angle, new_angle, _LEAN, self.limits["pitch"])
        self.store(new_x, speed + dt * acceleration, new_angle, spin + dt * swing)

    def _within_space(self, before: Any, after: Any, usual: float, limits: tuple[Any, Any]) -> Any:
        """The space ends at twice the usual limit, which livelier physics can pass in one step."""
        ops = self.ops
        if not ops.any(is_far := abs(after) > 2 * usual):
            return after
        ends_here = ops.where(after > 0, limits[1], -limits[0]) <= usual
        is_last_step = is_far & ends_here & (abs(before) <= usual)
        return ops.where(is_last_step, ops.clip(after, -2 * usual, 2 * usual), after)

    def outcome(self, action: Any) -> Outcome:
        ops = self.ops
        x, _, angle, spin = ops.columns(self.state)
        track, lean = self.limits["x"], self.limits["pitch"]
        distance = abs(x)
        if track is _ON_TRACK and lean is _UPRIGHT:
            ended = (distance > _TRACK) | (abs(angle) > _LEAN)
        else:
            ended = (x < track[0]) | (x > track[1]) | (angle < lean[0]) | (angle > lean[1])
        fallen = ops.value(self.fallen)
        if self.idle is not None:
            fallen = fallen > ops.value(self.idle)
        has_fallen = ops.any(fallen)
        # As in Gymnasium, steps after the end earn nothing.
        survived = 1.0 - (ended & fallen) if has_fallen else 1.0
        self.fallen[...] = ended | fallen if has_fallen else ended
        if (has_fallen or lean is not _UPRIGHT) and ops.any(runaway := abs(spin) > _RUNAWAY):
            self.diverge(runaway)
        reward = 0.0 - ended if self.options.sutton_barto_reward else survived
        return reward, self.stack(survived, ended, distance), ended, {}

    def set_observation(self, observation: Any) -> None:
        self.state[...] = observation
        self.fallen[...] = False

    def _regulate(self, observation: np.ndarray) -> np.ndarray:
        """The linear-quadratic regulator about the upright, with the wind cancelled."""
        p = self.p
        if self._regulator is None:
            from scipy.linalg import solve_discrete_are

            mass, moment = p.masspole + p.masscart, p.masspole * p.length
            # Each acceleration, as weights on the state and then the force.
            thrust = np.array([0, -p.damping, 0, 0, 1]) / mass
            swing = (p.gravity * np.eye(5)[2] - thrust) / (p.length * (4 / 3 - p.masspole / mass))
            rates = np.array([np.eye(5)[1], thrust - moment * swing / mass, np.eye(5)[3], swing])
            a, b = np.hsplit(np.eye(4, 5) + self.dt * rates, [4])
            cost = solve_discrete_are(a, b, np.eye(4), 1)
            self._regulator = np.linalg.solve(1 + b.T @ cost @ b, b.T @ cost @ a)
        return (-observation @ self._regulator.T - p.wind[0]) / max(p.force_mag, 1e-9)

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        x, _, angle, _ = state
        canvas = Canvas((-3, -1), (3, 3))
        canvas.line([(-3, 0), (3, 0)], 0.03, FAINT)
        canvas.block((x, 0), 0.6, 0.3, INK)
        length = 2 * values["length"]
        canvas.line([(x, 0), (x + length * math.sin(angle), length * math.cos(angle))], 0.09, LINK)
        canvas.disc((x, 0), 0.06, AGENT)
        return canvas
