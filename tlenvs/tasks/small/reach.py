"""A point that must be steered to a small goal."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Dict

from tlenvs.sim.base import Outcome, Parameter
from tlenvs.sim.streams import Rows
from tlenvs.tasks.small.base import SmallTask, symmetric_box
from tlenvs.tasks.small.canvas import AGENT, GOAL, Canvas

_START = -0.7
_MOST_DISTRACTORS = 1000


class Reach(SmallTask):
    """An action is a velocity, in a square from −1 to 1. Being within `radius` of the goal pays 1.

    That ends the episode if `terminate`. A `random_goal` is observed, and so are `distractors`,
    entries of fresh uniform noise. `goal_observations` gives the Dict that hindsight replay needs.
    """

    defaults: ClassVar[dict[str, Any]] = {
        "terminate": True,
        "random_goal": False,
        "goal_observations": False,
        "distractors": 0,
    }
    parameters: ClassVar[dict[str, Parameter]] = {
        "speed": Parameter(0.1, 0, 2, "m a step"),
        "drift": Parameter(0.0, 0, 1, "m"),
        "radius": Parameter(0.1, 1e-3, 3, "m", part="R"),
        "goal": Parameter((0.7, 0.7), -1, 1, "m", part="R"),
    }
    scalable: ClassVar[dict[str, dict[str, str]]] = {"gear": {"point": "speed"}}
    honours = ("spread", "torque", "wind")
    axes = "xy"
    objective = ("goal",)
    render_fps = 10

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        count = self.options.distractors
        if count > _MOST_DISTRACTORS:
            raise ValueError(f"distractors may be at most {_MOST_DISTRACTORS}, not {count}")
        self.state, self.target = self.zeros(2), self.zeros(2)
        self.clutter = np.zeros((*shape, count), np.float32)
        self.state_names = ("state", "clutter", *["target"] * self.options.random_goal)
        own, goal = ("x.pos", "y.pos"), ("goal.x", "goal.y")
        clutter = tuple(f"distractor{index}" for index in range(count))
        if self.options.goal_observations:
            sizes = {"achieved_goal": 2, "desired_goal": 2, "observation": 2 + count}
            self.observation_space = Dict({k: symmetric_box(*[1] * n) for k, n in sizes.items()})
            self.observation_names = ("achieved.x", "achieved.y", *goal, *own, *clutter)
        else:
            self.observation_names = own + goal * self.options.random_goal + clutter
            self.observation_space = symmetric_box(*[1] * len(self.observation_names))
        self.action_space, self.action_names = symmetric_box(1, 1), ("x", "y")
        self.reward_terms = {"goal": 1.0, "dist": 0.0, "ctrl": 0.0}
        self.coordinates = {
            axis: self.coordinate(index, None, "m", observed_as=f"{axis}.pos")
            for index, axis in enumerate("xy")
        }

    def derive(self) -> None:
        p, columns = self.p, self.ops.columns
        self._limits = self.action_limits(1, 1)
        self._wind = columns(p.wind) if p.wind.any() else None
        if not self.options.random_goal:
            self.target[...] = p.goal
        elif np.any(p.goal != self.parameters["goal"].default):
            raise ValueError("a random goal cannot be moved; leave out goal or random_goal")

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        self.state[rows] = self.draw_start(_START - 0.1, _START + 0.1, 2, rows)
        if self.options.random_goal:
            self.target[rows] = self.streams.uniform(-0.9, 0.9, 2, rows)
        self._scatter(rows)

    def begin(self, rows: Rows, displaced: bool) -> None:
        if displaced:
            self.state[rows] = np.clip(self.state[rows], -1, 1)

    def _scatter(self, rows: Rows) -> None:
        if count := self.options.distractors:
            self.clutter[rows] = self.streams.uniform(-1, 1, count, rows)

    def advance(self, action: Any) -> None:
        ops, p, (most_x, most_y) = self.ops, self.p, self._limits
        x, y = ops.columns(self.state)
        along_x, along_y = ops.doubles(action)
        along_x, along_y = ops.clip(along_x, -most_x, most_x), ops.clip(along_y, -most_y, most_y)
        self._effort = along_x * along_x + along_y * along_y
        if self._wind is not None:
            along_x, along_y = along_x + self._wind[0], along_y + self._wind[1]
        x, y = x + p.speed * along_x, y + p.speed * along_y
        if (noise := self.draw_if(p.drift, self.streams.normal, 2)) is not None:
            across, up = ops.columns(noise)
            x, y = x + p.drift * across, y + p.drift * up
        self.store(ops.clip(x, -1.0, 1.0), ops.clip(y, -1.0, 1.0))
        self._scatter(...)

    def outcome(self, action: Any) -> Outcome:
        across, up = self.ops.columns(self.state - self.target)
        distance = self.ops.sqrt(across * across + up * up)
        arrived = distance < self.p.radius
        features = self.stack(arrived, distance, self._effort)
        return 1.0 * arrived, features, self.options.terminate and arrived, {}

    def observe(self) -> Any:
        options, position = self.options, self.state.astype(np.float32, order="C")
        if not (options.random_goal or options.goal_observations or options.distractors):
            return position
        goal = self.target.astype(np.float32, order="C")
        if options.goal_observations:
            own = np.concatenate((position, self.clutter), -1)
            return {"achieved_goal": position, "desired_goal": goal, "observation": own}
        return np.concatenate((position, *[goal] * options.random_goal, self.clutter), -1)

    def state_vector(self) -> np.ndarray:
        """The position and any random goal, without the distractors."""
        return np.concatenate([self.state, *[self.target] * self.options.random_goal], -1)

    def _parts(self, observation: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The position, the goal and the distractors."""
        if self.options.goal_observations:
            own = observation["observation"]
            return own[..., :2], observation["desired_goal"], own[..., 2:]
        if self.options.random_goal:
            return observation[..., :2], observation[..., 2:4], observation[..., 4:]
        return observation[..., :2], self.p.goal, observation[..., 2:]

    def set_observation(self, observation: Any) -> None:
        self.state[...], goal, self.clutter[...] = self._parts(observation)
        if self.options.random_goal:
            self.target[...] = goal

    def goal_outcome(self, achieved: Any, desired: Any) -> tuple[np.ndarray, np.ndarray]:
        """The reward features, without effort, and the termination of a step to `achieved`."""
        distance = np.linalg.norm(np.subtract(achieved, desired, dtype=float), axis=-1)
        arrived = distance < self.p.radius
        return np.stack([arrived, distance, 0 * distance], -1), arrived & self.options.terminate

    def best_action(self, observation: Any) -> np.ndarray:
        """Straight at the goal, as fast as the limits allow."""
        position, goal, _ = self._parts(observation)
        wanted, wind = (goal - position) / max(self.p.speed, 1e-9), self.p.wind[:2]
        # The largest share of the way that every axis can cover beside the wind.
        room = np.maximum(self.p.torque + np.sign(wanted) * wind, 1e-9)
        return wanted / np.maximum(abs(wanted) / room, 1).max(-1, keepdims=True) - wind

    def picture_values(self, row: Any) -> dict[str, Any]:
        return super().picture_values(row) | {"goal": self.target[row]}

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        canvas = Canvas((-1, -1), (1, 1))
        canvas.disc(values["goal"], values["radius"], GOAL)
        canvas.disc(state, 0.04, AGENT)
        return canvas
