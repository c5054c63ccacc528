"""Gymnasium's v5 poles on carts. Sums keep its order, so that they keep its bits."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from tlenvs.sim.base import Outcome
from tlenvs.sim.mujoco.names import joint_names, position_names, velocity_names
from tlenvs.tasks.planar import Jittered, clip_speeds


class _Cart(Jittered):
    def describe(self) -> None:
        hinge = self.coordinates[joint_names(self.model)[1]]
        self.coordinates["pitch"] = replace(hinge, is_joint=False)


class InvertedPendulum(_Cart):
    """InvertedPendulum-v5."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "inverted_pendulum.xml",
        "frame_skip": 2,
        "default_camera_config": {"trackbodyid": 0, "distance": 2.04},
        "reset_noise_scale": 0.01,
    }
    step_info = ("reward_survive",)

    def describe(self) -> None:
        super().describe()
        self.observation_names = (*position_names(self.model), *velocity_names(self.model))
        self.observation_structure = {"qpos": self.model.nq, "qvel": self.model.nv}
        self.reward_terms = {"survive": 1.0}
        self.limits = {"pitch": (-0.2, 0.2)}

    def outcome(self, action: Any) -> Outcome:
        back, front = self.limits["pitch"]
        pitch = self.q[1] if self.shape else self.q.item(1)
        fallen = (pitch < back) | (pitch > front)
        reward = 1.0 - fallen
        return reward, self.stack(reward), fallen, {"reward_survive": reward}

    def observe(self) -> np.ndarray:
        return np.concatenate((self.qpos, self.qvel), -1)


class InvertedDoublePendulum(_Cart):
    """InvertedDoublePendulum-v5."""

    defaults: ClassVar[dict[str, Any]] = {
        "xml_file": "inverted_double_pendulum.xml",
        "default_camera_config": {"trackbodyid": 0, "distance": 4.1225, "lookat": (0, 0, 0.1225)},
        "healthy_reward": 10.0,
    }
    normal_velocities = saturates = True
    step_info = ("reward_survive", "distance_penalty", "velocity_penalty")
    outputs = ("site_xpos", "qfrc_constraint")
    site_xpos: np.ndarray
    qfrc_constraint: np.ndarray

    def describe(self) -> None:
        super().describe()
        slider, *hinges = joint_names(self.model)
        self.observation_names = (
            f"{slider}.pos",
            *(f"{hinge}.{part}" for part in ("sin", "cos") for hinge in hinges),
            *velocity_names(self.model),
            f"{slider}.constraint",
        )
        self.reward_terms = {
            "survive": self.options.healthy_reward,
            "distance_penalty": -1.0,
            "velocity_penalty": -1.0,
        }
        # Gymnasium squares scalars with C's pow, whose last bit can differ from a product's.
        self._power: Any = np.float_power if self.shape else math.pow

    def outcome(self, action: Any) -> Outcome:
        power, tip, v = self._power, self.site_xpos.T, self.v
        x, height = tip[0, 0], tip[2, 0]
        fallen = height <= 1
        standing = 1.0 - fallen if self.shape else float(not fallen)
        astray = 0.01 * power(x, 2) + power(height - 2, 2)
        swinging = 1e-3 * power(v[1], 2) + 5e-3 * power(v[2], 2)
        bonus = self.options.healthy_reward * standing
        info = {"reward_survive": bonus, "distance_penalty": -astray, "velocity_penalty": -swinging}
        return bonus - astray - swinging, self.stack(standing, astray, swinging), fallen, info

    def observe(self) -> np.ndarray:
        angles = self.qpos[..., 1:]
        unbounded = np.concatenate((self.qvel, self.qfrc_constraint[..., :1]), -1)
        parts = (self.qpos[..., :1], np.sin(angles), np.cos(angles), clip_speeds(unbounded))
        return np.concatenate(parts, -1)
