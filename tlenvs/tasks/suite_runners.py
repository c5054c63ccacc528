"""dm_control's legged robots. The numbers given to its tasks are those of its own factories."""

from typing import Any, ClassVar

import mujoco
import numpy as np

from tlenvs.sim.base import Outcome
from tlenvs.sim.mujoco.names import body_names, position_names, velocity_names
from tlenvs.sim.suite import suite
from tlenvs.sim.suite.task import SuiteTask, spec_of

_LEGS = ("front_left", "front_right", "back_right", "back_left")


class Runner(SuiteTask):
    """Its speed is a reward feature of weight zero, which the reward variants build on."""

    outputs: tuple[str, ...] = ("sensordata",)
    sensordata: np.ndarray
    speed_sensor = "torso_subtreelinvel"

    def describe(self) -> None:
        self.reward_terms = {"task": 1.0, "forward": 0.0}
        self._speed = int(self.sensors(self.speed_sensor)[0])

    def speed(self) -> Any:
        """The forward speed that the suite measures."""
        return self.sensordata.T[self._speed]

    def outcome(self, action: Any) -> Outcome:
        reward = self.reward()
        return reward, self.stack(reward, self.speed()), False, {}


class Cheetah(Runner):
    """cheetah-run."""

    module = suite.cheetah
    groups: ClassVar[dict[str, str]] = {"thigh": "*thigh", "shin": "*shin", "foot": "*foot"}
    finds_ground = True

    def make_task(self, random: np.random.RandomState) -> Any:
        return self.module.Cheetah(random)

    def describe(self) -> None:
        super().describe()
        self.observation_names = (*position_names(self.model)[1:], *velocity_names(self.model))

    def reward(self) -> Any:
        return self.score(speed=self.speed())

    def observe(self) -> np.ndarray:
        return np.concatenate((self.qpos[..., 1:], self.qvel), -1)


class Walker(Runner):
    """walker-stand, -walk and -run, at a `move_speed` of 0, 1 and 8 m/s."""

    module = suite.walker
    defaults: ClassVar[dict[str, Any]] = {"frame_skip": 10, "move_speed": 1.0}
    groups: ClassVar[dict[str, str]] = {"hip": "*_hip", "knee": "*_knee", "ankle": "*_ankle"}
    outputs = ("sensordata", "xpos", "xmat")
    xpos: np.ndarray
    xmat: np.ndarray

    def make_task(self, random: np.random.RandomState) -> Any:
        if self.options.move_speed < 0:
            raise ValueError(f"move_speed must be 0 or more, not {self.options.move_speed}")
        return self.module.PlanarWalker(self.options.move_speed, random)

    def describe(self) -> None:
        super().describe()
        bodies = body_names(self.model)[1:]
        self.observation_names = (
            *(f"{body}.{part}" for body in bodies for part in ("cos", "sin")),
            "torso.height",
            *velocity_names(self.model),
        )
        self.coordinates["height"].observed_as = "torso.height"

    def reward(self) -> Any:
        return self.score(
            torso_height=self.xpos.T[2, 1],
            torso_upright=self.xmat.T[8, 1],
            horizontal_velocity=self.speed(),
        )

    def observe(self) -> np.ndarray:
        orientations = self.xmat[..., 1:, 0:3:2].reshape(*self.shape, -1)
        return np.concatenate((orientations, self.xpos[..., 1, 2:], self.qvel), -1)


class Hopper(Runner):
    """hopper-hop."""

    module = suite.hopper
    defaults: ClassVar[dict[str, Any]] = {"frame_skip": 4}
    outputs = ("sensordata", "xipos")
    xipos: np.ndarray

    def make_task(self, random: np.random.RandomState) -> Any:
        return self.module.Hopper(hopping=True, random=random)

    def describe(self) -> None:
        super().describe()
        model, touches = self.model, ("touch_toe", "touch_heel")
        self._touch, self._foot = self.sensors(*touches), model.body("foot").id
        self.observation_names = (*position_names(model)[1:], *velocity_names(model), *touches)

    def reward(self) -> Any:
        heights = self.xipos.T[2]
        return self.score(height=heights[1] - heights[self._foot], speed=self.speed())

    def observe(self) -> np.ndarray:
        touch = np.log1p(self.sensordata.take(self._touch, -1))
        return np.concatenate((self.qpos[..., 1:], self.qvel, touch), -1)


class Quadruped(Runner):
    """quadruped-walk."""

    module = suite.quadruped
    defaults: ClassVar[dict[str, Any]] = {"frame_skip": 4}
    camera = 2
    outputs = ("sensordata", "xmat")
    xmat: np.ndarray
    speed_sensor = "velocimeter"
    finds_ground = True

    @classmethod
    def read_spec(cls) -> mujoco.MjSpec:
        spec = spec_of(cls.module.make_model(floor_size=10.0))
        spec.delete(spec.hfield("terrain"))
        return spec

    def make_task(self, random: np.random.RandomState) -> Any:
        return self.module.Move(desired_speed=0.5, random=random)

    def describe(self) -> None:
        super().describe()
        imu = ("imu_accel", "imu_gyro")
        toes = [f"{kind}_toe_{leg}" for kind in ("force", "torque") for leg in _LEGS]
        self._velocity, self._imu = self.sensors("velocimeter"), self.sensors(*imu)
        self._toes = self.sensors(*toes)
        self.observation_names = (
            *position_names(self.model)[7:],
            *velocity_names(self.model)[6:],
            *(f"{name}.act" for name in self.action_names),
            *(f"torso_{axis}.vel" for axis in "xyz"),
            "torso.upright",
            *(f"{sensor}.{axis}" for sensor in (*imu, *toes) for axis in "xyz"),
        )

    def reward(self) -> Any:
        return self.score(torso_velocity=[self.speed()], torso_upright=self.xmat.T[8, 1])

    def observe(self) -> np.ndarray:
        read = self.sensordata.take
        parts = (
            *(self.qpos[..., 7:], self.qvel[..., 6:], self.physics.field("act")),
            *(read(self._velocity, -1), self.xmat[..., 1, 8:], read(self._imu, -1)),
            np.arcsinh(read(self._toes, -1)),
        )
        return np.concatenate(parts, -1)
