"""An unstable linear system with quadratic costs."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from tlenvs.sim.base import Outcome, Parameter
from tlenvs.sim.streams import Rows
from tlenvs.tasks.small.base import SmallTask, symmetric_box
from tlenvs.tasks.small.canvas import AGENT, FAINT, Canvas

_FARTHEST = 10.0
_STRONGEST = 10.0
_EFFORT_COST = 0.1


class LinearSystem(SmallTask):
    """s′ = A s + B u, with A = [[`growth`, `coupling`], [0, `growth`]] and B = [0, `gain`].

    The reward is −(s · s + 0.1 u²). Each entry of s and u is clipped to ±10, so returns are finite.
    """

    parameters: ClassVar[dict[str, Parameter]] = {
        "growth": Parameter(1.05, -10, 10),
        "coupling": Parameter(0.1, -10, 10),
        "gain": Parameter(0.1, -100, 100),
        "drift": Parameter(0.0, 0, 10),
    }
    scalable: ClassVar[dict[str, dict[str, str]]] = {"gear": {"u": "gain"}}
    honours = ("spread", "torque", "wind")
    objective = ("position",)
    render_fps = 10

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        self.state = self.zeros(2)
        self.observation_space = symmetric_box(_FARTHEST, _FARTHEST, dtype=np.float64)
        self.observation_names = ("x.pos", "x.vel")
        self.action_space, self.action_names = symmetric_box(_STRONGEST), ("u",)
        self.reward_terms = {"position": -1.0, "velocity": -1.0, "ctrl": -_EFFORT_COST}
        self.coordinates = {"x": self.coordinate(0, 1, observed_as="x.pos")}

    def derive(self) -> None:
        self._limit = self.action_limits(_STRONGEST)[0]
        self._wind = self.ops.columns(self.p.wind)[0] if self.p.wind.any() else None
        self._regulator: np.ndarray | None = None

    def matrices(self) -> tuple[np.ndarray, np.ndarray]:
        """A and B of a single env."""
        p = self.p
        return np.array([[p.growth, p.coupling], [0, p.growth]]), np.array([[0], [p.gain]])

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        self.state[rows] = self.draw_start(-1.0, 1.0, 2, rows)

    def begin(self, rows: Rows, displaced: bool) -> None:
        if displaced:
            self.state[rows] = np.clip(self.state[rows], -_FARTHEST, _FARTHEST)

    def advance(self, action: Any) -> None:
        ops, p = self.ops, self.p
        x, speed = ops.columns(self.state)
        push = ops.clip(ops.doubles(action)[0], -self._limit, self._limit)
        self._squares = x * x, speed * speed, push * push
        if self._wind is not None:
            push = push + self._wind
        x, speed = p.growth * x + p.coupling * speed, p.growth * speed + p.gain * push
        if (noise := self.draw_if(p.drift, self.streams.normal, 2)) is not None:
            on_x, on_speed = ops.columns(noise)
            x, speed = x + p.drift * on_x, speed + p.drift * on_speed
        self.store(ops.clip(x, -_FARTHEST, _FARTHEST), ops.clip(speed, -_FARTHEST, _FARTHEST))

    def outcome(self, action: Any) -> Outcome:
        position, velocity, effort = self._squares
        return -(position + velocity + _EFFORT_COST * effort), self.stack(*self._squares), False, {}

    def best_action(self, observation: np.ndarray) -> np.ndarray:
        """The linear-quadratic regulator, with the wind cancelled."""
        if self._regulator is None:
            from scipy.linalg import solve_discrete_are

            a, b = self.matrices()
            cost = solve_discrete_are(a, b, np.eye(2), _EFFORT_COST)
            self._regulator = np.linalg.solve(_EFFORT_COST + b.T @ cost @ b, b.T @ cost @ a)
        return -observation @ self._regulator.T - self.p.wind[0]

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        edge = _FARTHEST + 0.5
        canvas = Canvas((-edge, -edge), (edge, edge))
        canvas.line([(-edge, 0), (edge, 0)], 0.06, FAINT)
        canvas.line([(0, -edge), (0, edge)], 0.06, FAINT)
        canvas.disc(state, 0.35, AGENT)
        return canvas
