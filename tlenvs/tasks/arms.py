"""Gymnasium's v5 arms. Sums keep its order, so that they keep its bits."""

from typing import Any, ClassVar

import numpy as np

from tlenvs.sim.base import Outcome, Parameter
from tlenvs.sim.mujoco.names import joint_names, position_names, velocity_names
from tlenvs.sim.mujoco.task import MujocoTask, length, sum_of_squares
from tlenvs.sim.streams import Rows


class Reacher(MujocoTask):
    """Reacher-v5. Its goal is drawn for each episode unless a shift fixes it."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "reacher.xml",
        "frame_skip": 2,
        "default_camera_config": {"trackbodyid": 0},
        "reward_dist_weight": 1.0,
        "reward_control_weight": 1.0,
    }
    parameters: ClassVar[dict[str, Parameter]] = {
        "goal": Parameter(("random", "random"), -0.27, 0.27, "m", "R")
    }
    step_info = ("reward_dist", "reward_ctrl")
    outputs = ("xpos",)
    xpos: np.ndarray

    def describe(self) -> None:
        model, options = self.model, self.options
        self.tip, self.target = model.body("fingertip").id, model.body("target").id
        self.observation_names = (
            *(f"{joint}.{part}" for part in ("cos", "sin") for joint in joint_names(model)[:2]),
            *position_names(model)[2:],
            *velocity_names(model)[:2],
            *("fingertip_from_target.x", "fingertip_from_target.y"),
        )
        self.reward_terms = {
            "dist": -options.reward_dist_weight,
            "ctrl": -options.reward_control_weight,
        }

    def draw_start(self, rows: Rows, spread: np.ndarray) -> None:
        streams = self.streams
        qpos = streams.uniform(-0.1, 0.1, len(self.init_qpos), rows) * spread + self.init_qpos
        drawn = streams.uniform_until(lambda goal: length(goal) < 0.2, -0.2, 0.2, 2, rows)
        fixed = self.value("goal", rows)
        qpos[..., -2:] = drawn if fixed is None else fixed
        qvel = self.init_qvel + streams.uniform(-0.005, 0.005, len(self.init_qvel), rows) * spread
        qvel[..., -2:] = 0
        self.qpos[rows], self.qvel[rows] = qpos, qvel

    def take_views(self) -> None:
        self._tip, self._target = self.xpos[..., self.tip, :], self.xpos[..., self.target, :]
        self._angles, self._goal = self.qpos[..., :2], self.qpos[..., 2:]
        self._turning = self.qvel[..., :2]

    def outcome(self, action: Any) -> Outcome:
        distance, effort = length(self._tip - self._target), sum_of_squares(action)
        near = -distance * self.options.reward_dist_weight
        ctrl = -effort * self.options.reward_control_weight
        info = {"reward_dist": near, "reward_ctrl": ctrl}
        return near + ctrl, self.stack(distance, effort), False, info

    def observe(self) -> np.ndarray:
        angles, miss = self._angles, (self._tip - self._target)[..., :2]
        return np.concatenate((np.cos(angles), np.sin(angles), self._goal, self._turning, miss), -1)


class Pusher(MujocoTask):
    """Pusher-v5. A shift's `goal` is an offset in x and y from the usual one."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "pusher_v5.xml",
        "default_camera_config": {"trackbodyid": -1, "distance": 4.0},
        "reward_near_weight": 0.5,
        "reward_dist_weight": 1.0,
        "reward_control_weight": 0.1,
    }
    parameters: ClassVar[dict[str, Parameter]] = {"goal": Parameter((0.0, 0.0), -1, 1, "m", "R")}
    invertible = False
    step_info = ("reward_dist", "reward_ctrl", "reward_near")
    outputs = ("xpos",)
    xpos: np.ndarray

    def describe(self) -> None:
        model, options = self.model, self.options
        bodies = ("tips_arm", "object", "goal")
        self.bodies = np.array([model.body(name).id for name in bodies])
        self.observation_names = (
            *position_names(model)[:7],
            *velocity_names(model)[:7],
            *(f"{body}.{axis}" for body in bodies for axis in "xyz"),
        )
        self.reward_terms = {
            "dist": -options.reward_dist_weight,
            "ctrl": -options.reward_control_weight,
            "near": -options.reward_near_weight,
        }

    def draw_start(self, rows: Rows, spread: np.ndarray) -> None:
        low, high = np.array([-0.3, -0.2]), np.array([0.0, 0.2])
        place = self.streams.uniform_until(lambda spot: length(spot) > 0.17, low, high, 2, rows)
        speeds = self.streams.uniform(-0.005, 0.005, len(self.init_qvel), rows) * spread
        speeds[..., -4:] = 0
        goal = self.value("goal", rows)
        qpos = np.tile(self.init_qpos, (*place.shape[:-1], 1))
        # The model slides both the object and the goal along y first.
        qpos[..., -4:-2], qpos[..., -2:] = place, 0 if goal is None else goal[..., ::-1]
        self.qpos[rows], self.qvel[rows] = qpos, self.init_qvel + speeds

    def outcome(self, action: Any) -> Outcome:
        options = self.options
        places = self.xpos.take(self.bodies, -2)
        reach, distance = length(places[..., 1:2, :] - places[..., ::2, :]).T
        effort = sum_of_squares(action)
        info = {
            "reward_dist": -distance * options.reward_dist_weight,
            "reward_ctrl": -effort * options.reward_control_weight,
            "reward_near": -reach * options.reward_near_weight,
        }
        reward = info["reward_dist"] + info["reward_ctrl"] + info["reward_near"]
        return reward, self.stack(distance, effort, reach), False, info

    def observe(self) -> np.ndarray:
        places = self.xpos.take(self.bodies, -2).reshape(*self.shape, 9)
        return np.concatenate((self.qpos[..., :7], self.qvel[..., :7], places), -1)
