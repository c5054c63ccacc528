"""Gymnasium's v5 robots that run in a plane. Sums keep its order, so that they keep its bits."""

import math
from typing import Any, ClassVar

import numpy as np

from tlenvs.sim.base import Info, Outcome
from tlenvs.sim.mujoco.names import position_names, velocity_names
from tlenvs.sim.mujoco.task import MujocoTask, clipper, length, sum_of_squares
from tlenvs.sim.streams import Rows

clip_speeds = clipper(-10, 10)


class Jittered(MujocoTask):
    """Starts near the model's pose."""

    defaults: ClassVar[dict[str, Any]] = {"reset_noise_scale": 0.1}
    normal_velocities = False

    def draw_start(self, rows: Rows, spread: np.ndarray) -> None:
        scale, nq, nv = self.options.reset_noise_scale, len(self.init_qpos), len(self.init_qvel)
        if self.normal_velocities:
            draws = np.empty((*spread.shape[:-1], nq + nv))
            generators = (generator for _, generator in self.streams.each(rows))
            for row, generator in zip(draws.reshape(-1, nq + nv), generators, strict=True):
                generator.random(out=row[:nq])
                generator.standard_normal(out=row[nq:])
            noise = draws * scale
            noise[..., :nq] = -scale + (scale + scale) * draws[..., :nq]
        else:
            noise = self.streams.uniform(-scale, scale, nq + nv, rows)
        noise *= spread
        self.qpos[rows] = self.init_qpos + noise[..., :nq]
        self.qvel[rows] = self.init_qvel + noise[..., nq:]


class Runner(Jittered):
    """Is paid for speed along x, which its first `hidden` coordinates tell and it does not see."""

    defaults: ClassVar[dict[str, Any]] = {
        "forward_reward_weight": 1.0,
        "exclude_current_positions_from_observation": True,
    }
    hidden = 1

    def describe(self) -> None:
        options, model = self.options, self.model
        self.skipped = self.hidden * options.exclude_current_positions_from_observation
        self.observation_names = (*position_names(model)[self.skipped :], *velocity_names(model))
        self.observation_structure = {
            "skipped_qpos": self.skipped,
            "qpos": model.nq - self.skipped,
            "qvel": model.nv,
        }
        self.reward_terms = {
            "forward": options.forward_reward_weight,
            "ctrl": -options.ctrl_cost_weight,
        }

    def take_views(self) -> None:
        self.pose, self.spot = self.qpos[..., self.skipped :], self.qpos[..., :2]

    def place(self) -> Any:
        """A copy of the position whose change is the velocity."""
        return self.q[0] * 1.0

    def advance(self, action: Any) -> None:
        self._before = self.place()
        MujocoTask.advance(self, action)

    def velocity(self) -> Any:
        """The mean velocity over the last step."""
        return (self.place() - self._before) / self.dt

    def observe(self) -> np.ndarray:
        return np.concatenate((self.pose, self.qvel), -1)


class HalfCheetah(Runner):
    """HalfCheetah-v5."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "half_cheetah.xml",
        "default_camera_config": {"distance": 4.0},
        "ctrl_cost_weight": 0.1,
    }
    groups: ClassVar[dict[str, str]] = {"thigh": "*thigh", "shin": "*shin", "foot": "*foot"}
    normal_velocities = True
    step_info: tuple[str, ...] = ("x_velocity", "reward_forward", "reward_ctrl")

    def outcome(self, action: Any) -> Outcome:
        options = self.options
        speed, effort = (self.q[0] - self._before) / self.dt, sum_of_squares(action)
        forward, cost = options.forward_reward_weight * speed, options.ctrl_cost_weight * effort
        info = {"x_velocity": speed, "reward_forward": forward, "reward_ctrl": -cost}
        return forward - cost, self.stack(speed, effort), False, info

    def report(self) -> Info:
        return {"x_position": self.q[0]}


class Swimmer(Runner):
    """Swimmer-v5."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "swimmer.xml",
        "frame_skip": 4,
        "ctrl_cost_weight": 1e-4,
    }
    hidden = 2
    step_info = ("x_velocity", "y_velocity", "reward_forward", "reward_ctrl")

    def place(self) -> Any:
        return self.q[:2].copy()

    def outcome(self, action: Any) -> Outcome:
        velocity, effort = self.velocity(), sum_of_squares(action)
        speed = velocity[0]
        forward = self.options.forward_reward_weight * speed
        cost = self.options.ctrl_cost_weight * effort
        info = {
            "x_velocity": speed,
            "y_velocity": velocity[1],
            "reward_forward": forward,
            "reward_ctrl": -cost,
        }
        return forward - cost, self.stack(speed, effort), False, info

    def report(self) -> Info:
        away = length(self.spot)
        return {"x_position": self.q[0], "y_position": self.q[1], "distance_from_origin": away}


class Walker2d(Runner):
    """Walker2d-v5."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "walker2d_v5.xml",
        "frame_skip": 4,
        "default_camera_config": {
            "trackbodyid": 2,
            "distance": 4.0,
            "lookat": (0.0, 0.0, 1.15),
            "elevation": -20.0,
        },
        "ctrl_cost_weight": 1e-3,
        "healthy_reward": 1.0,
        "terminate_when_unhealthy": True,
        "healthy_z_range": (0.8, 2.0),
        "healthy_angle_range": (-1.0, 1.0),
        "reset_noise_scale": 5e-3,
    }
    saturates = True
    step_info = ("x_velocity", "reward_forward", "reward_ctrl", "reward_survive")

    def describe(self) -> None:
        super().describe()
        options = self.options
        self.reward_terms["survive"] = options.healthy_reward
        self.limits = {"height": options.healthy_z_range, "pitch": options.healthy_angle_range}

    @property
    def is_healthy(self) -> Any:
        """Whether it is still upright."""
        (lowest, highest), (back, front) = self.limits["height"], self.limits["pitch"]
        height, pitch = self.q[1], self.q[2]
        return (lowest < height) & (height < highest) & (back < pitch) & (pitch < front)

    def outcome(self, action: Any) -> Outcome:
        options = self.options
        speed, effort, healthy = self.velocity(), sum_of_squares(action), self.is_healthy
        forward = options.forward_reward_weight * speed
        bonus = np.float64(options.healthy_reward) * healthy
        cost = options.ctrl_cost_weight * effort
        info = {
            "x_velocity": speed,
            "reward_forward": forward,
            "reward_ctrl": -cost,
            "reward_survive": bonus,
        }
        terminated = options.terminate_when_unhealthy and ~healthy
        return forward + bonus - cost, self.stack(speed, effort, healthy), terminated, info

    def observe(self) -> np.ndarray:
        return np.concatenate((self.pose, clip_speeds(self.qvel)), -1)

    def report(self) -> Info:
        return {"x_position": self.q[0], "z_distance_from_origin": self.q[1] - self.init_qpos[1]}


class Hopper(Walker2d):
    """Hopper-v5."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "hopper.xml",
        "default_camera_config": Walker2d.defaults["default_camera_config"] | {"distance": 3.0},
        "healthy_state_range": (-100.0, 100.0),
        "healthy_z_range": (0.7, math.inf),
        "healthy_angle_range": (-0.2, 0.2),
    }

    @property
    def is_healthy(self) -> Any:
        low, high = self.options.healthy_state_range
        state = np.concatenate((self.q[2:], self.v))
        lowest, highest = np.minimum.reduce(state), np.maximum.reduce(state)
        return super().is_healthy & (low < lowest) & (highest < high)
