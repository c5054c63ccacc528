"""A field whose puddles slow the agent and cost it dearly (after Tirinzoni et al. 2018)."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Discrete

from tlenvs.sim.base import Outcome, Parameter
from tlenvs.sim.streams import Rows
from tlenvs.tasks.small.base import SmallTask, vector_box
from tlenvs.tasks.small.canvas import AGENT, GOAL, WATER, Canvas

_SIDE = 10.0
_VARIANCE = 0.8
_GOAL_RADIUS = 1.41
_PLANNING_POINTS = 101
_DIRECTIONS = {"up": (0, 1), "right": (1, 0), "down": (0, -1), "left": (-1, 0)}


class Puddles(SmallTask):
    """A step is `stride` / (1 + `slowdown` × W) long, and earns −1 − 100 W.

    W is the summed density, where the step begins, of Gaussians on the four `puddles`, which are
    given as x, y, x, y and so on. The step that reaches the goal earns 0.
    """

    parameters: ClassVar[dict[str, Parameter]] = {
        "puddles": Parameter((1.0, 10.0, 1.0, 8.0, 6.0, 6.0, 6.0, 4.0), -100, 100, "m", "T R"),
        "stride": Parameter(1.0, 0, 10, "m"),
        "slowdown": Parameter(5.0, 0, 1e3),
        "drift": Parameter(0.2, 0, 10, "m"),
        "goal": Parameter((_SIDE, _SIDE), 0, _SIDE, "m", part="R"),
    }
    scalable: ClassVar[dict[str, dict[str, str]]] = {"gear": {"point": "stride"}}
    honours = ("wind",)
    axes = "xy"
    objective = ("time",)
    render_fps = 8
    gamma = 0.99
    planner = "value iteration on a grid"

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        self.state = self.zeros(2)
        self.observation_space = vector_box([0, 0], [_SIDE, _SIDE], np.float64)
        self.observation_names = ("x.pos", "y.pos")
        self.action_space, self.action_names = Discrete(4), tuple(_DIRECTIONS)
        self._directions = np.array(list(_DIRECTIONS.values()), float)
        self.reward_terms = {"time": -1.0, "wet": -100.0, "dist": 0.0}
        self.coordinates = {
            axis: self.coordinate(index, None, "m", observed_as=f"{axis}.pos")
            for index, axis in enumerate("xy")
        }

    def derive(self) -> None:
        p, columns = self.p, self.ops.columns
        centres = columns(p.puddles)
        self._centres = list(zip(centres[::2], centres[1::2], strict=True))
        self._wind = columns(p.wind) if p.wind.any() else None
        self._goal = columns(p.goal)

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        self.state[rows] = 0

    def begin(self, rows: Rows, displaced: bool) -> None:
        if displaced:
            self.state[rows] = np.clip(self.state[rows], 0, _SIDE)

    def _wetness(self, x: Any, y: Any) -> Any:
        total = 0.0
        for centre_x, centre_y in self._centres:
            across, up = x - centre_x, y - centre_y
            total = total + self.ops.exp((across * across + up * up) * (-0.5 / _VARIANCE))
        return total / (math.tau * _VARIANCE)

    def advance(self, action: Any) -> None:
        ops, p = self.ops, self.p
        x, y = ops.columns(self.state)
        self._wet = self._wetness(x, y)
        stride = p.stride / (1 + p.slowdown * self._wet)
        along_x, along_y = ops.columns(self._directions.take(action, 0))
        x, y = x + stride * along_x, y + stride * along_y
        if self._wind is not None:
            x, y = x + self._wind[0], y + self._wind[1]
        if (noise := self.draw_if(p.drift, self.streams.normal, 2)) is not None:
            across, up = ops.columns(noise)
            x, y = x + p.drift * across, y + p.drift * up
        self.store(ops.clip(x, 0.0, _SIDE), ops.clip(y, 0.0, _SIDE))

    def outcome(self, action: Any) -> Outcome:
        x, y = self.ops.columns(self.state)
        across, up = x - self._goal[0], y - self._goal[1]
        distance = self.ops.sqrt(across * across + up * up)
        arrived = distance < _GOAL_RADIUS
        time = 1.0 - arrived
        wet = time * self._wet
        return 0.0 - time - 100 * wet, self.stack(time, wet, distance), arrived, {}

    def plan(self, score: Callable[[np.ndarray], np.ndarray]) -> Callable[[Any], np.ndarray]:
        """Nearly Q*, as a function of observations, if `score` gives the reward for features.

        Value iteration runs on a grid, between whose points values are interpolated.
        """
        from scipy.ndimage import gaussian_filter, map_coordinates

        p, spacing = self.p, _SIDE / (_PLANNING_POINTS - 1)
        grid = spacing * np.indices((_PLANNING_POINTS,) * 2).transpose(1, 2, 0)

        def expected(landed: np.ndarray) -> np.ndarray:
            """For each point aimed at, the mean over where the drift makes the step land."""
            return gaussian_filter(landed, p.drift / spacing, mode="nearest")

        def steps(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The grid coordinates at which each action aims, and the wetness."""
            squares = np.square(places[..., None, :] - p.puddles.reshape(-1, 2)).sum(-1)
            wet = np.exp(squares * (-0.5 / _VARIANCE)).sum(-1)[..., None] / (math.tau * _VARIANCE)
            stride = (p.stride / (1 + p.slowdown * wet))[..., None]
            aims = places[..., None, :] + stride * self._directions + p.wind[:2]
            return np.moveaxis(aims, -1, 0) / spacing, wet

        def at(field: np.ndarray, aims: np.ndarray) -> np.ndarray:
            return map_coordinates(field, aims, order=1, mode="nearest")

        distance = np.linalg.norm(grid - p.goal, axis=-1)
        going = 1.0 * (distance >= _GOAL_RADIUS)
        dry = score(np.stack([going, 0 * going, distance], -1))
        soaking = expected(score(np.stack([going, going, distance], -1)) - dry)
        aims, wet = steps(grid)
        splash, values, change = wet * at(soaking, aims), np.zeros_like(dry), np.inf
        while change > 1e-4 * abs(values).max():
            onward = expected(dry + self.gamma * going * values)
            best = (splash + at(onward, aims)).max(-1)
            values, change = best, abs(best - values).max()

        def action_values(observation: Any) -> np.ndarray:
            aims, wet = steps(np.asarray(observation, float))
            return wet * at(soaking, aims) + at(onward, aims)

        return action_values

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        canvas = Canvas((-0.3, -0.3), (_SIDE + 0.3, _SIDE + 0.3))
        for deviations, colour in ((2, "#b9d5ee"), (1, WATER)):
            for centre in values["puddles"].reshape(-1, 2):
                canvas.disc(centre, deviations * math.sqrt(_VARIANCE), colour)
        canvas.disc(values["goal"], _GOAL_RADIUS, GOAL)
        canvas.disc(state, 0.2, AGENT)
        return canvas
