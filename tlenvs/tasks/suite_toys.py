"""dm_control's tasks on a fixed base. The numbers given to them are those of its own factories."""

from types import SimpleNamespace
from typing import Any, ClassVar

import mujoco
import numpy as np

from tlenvs.sim.base import Parameter, Settings, Snapshot
from tlenvs.sim.mujoco.names import position_names, velocity_names
from tlenvs.sim.mujoco.task import length
from tlenvs.sim.streams import Rows
from tlenvs.sim.suite import suite
from tlenvs.sim.suite.task import SuiteTask


class _OnePole(np.ndarray):
    """A value per row. The suite reduces over a cart's poles, which must leave the rows apart."""

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return super().__array_function__(function, types, args, kwargs).view(_OnePole)

    def min(self) -> np.ndarray:  # type: ignore[override]
        return np.asarray(self)

    mean = min  # type: ignore[assignment]


class Cartpole(SuiteTask):
    """cartpole-swingup."""

    module = suite.cartpole
    outputs = ("xmat",)
    xmat: np.ndarray

    def make_task(self, random: np.random.RandomState) -> Any:
        return self.module.Balance(swing_up=True, sparse=False, random=random)

    def describe(self) -> None:
        self.reward_terms = {"task": 1.0}
        angle = ("hinge_1.cos", "hinge_1.sin")
        self.observation_names = ("slider.pos", *angle, *velocity_names(self.model))
        self.coordinates["hinge_1"].observed_as = None

    def reward(self) -> Any:
        cosine, speed = self.xmat.T[8, 2], self.v[1]
        if self.shape:
            cosine, speed = cosine.view(_OnePole), speed.view(_OnePole)
        else:
            cosine, speed = np.array([cosine]), np.array([speed])
        return self.score(
            pole_angle_cosine=cosine,
            cart_position=self.q[0],
            control=self.physics.field("ctrl").T,
            angular_vel=speed,
        )

    def observe(self) -> np.ndarray:
        return np.concatenate((self.qpos[..., :1], self.xmat[..., 2, 8:1:-6], self.qvel), -1)


class Finger(SuiteTask):
    """finger-spin."""

    module = suite.finger
    defaults: ClassVar[dict[str, Any]] = {"frame_skip": 2}
    outputs = ("sensordata",)
    sensordata: np.ndarray

    @classmethod
    def read_spec(cls) -> mujoco.MjSpec:
        # The suite writes these at each reset, which would undo a shift of the damping.
        spec = super().read_spec()
        spec.joint("hinge").damping[0] = 0.03
        spec.site("target").rgba[3] = spec.site("tip").rgba[3] = 0
        return spec

    def make_task(self, random: np.random.RandomState) -> Any:
        return self.module.Spin(random)

    def describe(self) -> None:
        self.reward_terms = {"task": 1.0}
        touches = ("touchtop", "touchbottom")
        self._tip, self._axle = self.sensors("tip")[::2], self.sensors("spinner")[::2]
        self._touch = self.sensors(*touches)
        self.observation_names = (
            *position_names(self.model)[:2],
            *("tip.x", "tip.z"),
            *velocity_names(self.model),
            *touches,
        )

    def reward(self) -> Any:
        if not self.shape:
            return self.score(hinge_velocity=self.v[2])
        # The suite's code takes one number at a time: each call reads the next row's.
        speeds, get_reward = self.v[2].tolist(), self.suite_task.get_reward
        physics = SimpleNamespace(hinge_velocity=iter(speeds).__next__)
        return np.array([get_reward(physics) for _ in speeds])

    def observe(self) -> np.ndarray:
        read = self.sensordata.take
        tip, touch = read(self._tip, -1) - read(self._axle, -1), np.log1p(read(self._touch, -1))
        return np.concatenate((self.qpos[..., :2], tip, self.qvel, touch), -1)


class _Radii:
    """Stands in for `named.model.geom_size`, of which the suite reads two radii."""

    def __init__(self, *radii: float) -> None:
        self._radii = np.array(radii)

    def __getitem__(self, key: Any) -> np.ndarray:
        return self._radii


class Reacher(SuiteTask):
    """reacher-easy. Its goal is drawn for each episode unless a shift fixes it."""

    module = suite.reacher
    parameters: ClassVar[dict[str, Parameter]] = {
        "goal": Parameter(("random", "random"), -0.3, 0.3, "m", "R"),
        "target_size": Parameter(0.05, 1e-4, 1.0, "m", "R"),
    }
    outputs = ("geom_xpos",)
    geom_xpos: np.ndarray

    def make_task(self, random: np.random.RandomState) -> Any:
        return self.module.Reacher(self.parameters["target_size"].default, random)

    def describe(self) -> None:
        model = self.model
        self.reward_terms = {"task": 1.0}
        self._finger, self._target = model.geom("finger").id, model.geom("target").id
        self.target = np.zeros((*self.shape, 2))
        self.radii = np.full((*self.shape, 2), model.geom_size[[self._target, self._finger], 0])
        """The radius of the target and of the finger, in each row."""
        to_target = ("to_target.x", "to_target.y")
        self.observation_names = (*position_names(model), *to_target, *velocity_names(model))

    def configure(self, settings: Settings, rows: Rows) -> None:
        values = dict(settings.values)
        if "target_size" in values:
            self.radii[..., 0][rows] = values.pop("target_size")
        super().configure(Settings(settings.factors, values, settings.wind), rows)
        if "goal" in values:
            self.target[rows] = values["goal"]

    def take_start(self, row: Any, physics: Any) -> None:
        self.radii[row][1] = physics.model.geom_size[self._finger, 0]
        if self.value("goal", row) is None:
            self.target[row] = physics.model.geom_pos[self._target, :2]

    def _to_target(self) -> np.ndarray:
        return self.target - self.geom_xpos[..., self._finger, :2]

    def reward(self) -> Any:
        distance, radii = length(self._to_target()), self.radii.reshape(-1, 2)
        if not self.shape or (radii == radii[0]).all():
            return self._score(distance, *radii[0])
        return np.array(list(map(self._score, distance, *radii.T)))

    def _score(self, distance: Any, *radii: float) -> Any:
        named = SimpleNamespace(model=SimpleNamespace(geom_size=_Radii(*radii)))
        physics = SimpleNamespace(named=named, finger_to_target_dist=lambda: distance)
        return self.suite_task.get_reward(physics)

    def observe(self) -> np.ndarray:
        return np.concatenate((self.qpos, self._to_target(), self.qvel), -1)

    def snapshot(self) -> Snapshot:
        # Only the finger's radius: the target's follows from the shifts.
        return super().snapshot() | {"target": self.target.copy(), "finger": self.radii[..., 1] * 1}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.target[...], self.radii[..., 1] = snapshot["target"], snapshot["finger"]

    def decorate(self, model: mujoco.MjModel, row: Any) -> None:
        model.geom_pos[self._target, :2] = self.target[row]
        model.geom_size[self._target, 0] = self.radii[row][0]


class BallInCup(SuiteTask):
    """ball_in_cup-catch."""

    module = suite.ball_in_cup
    defaults: ClassVar[dict[str, Any]] = {"frame_skip": 10}
    # The region that counts as the cup would not follow a change of shape.
    inert = ("morphology", "thickness")
    outputs = ("xpos", "site_xpos")
    xpos: np.ndarray
    site_xpos: np.ndarray

    def make_task(self, random: np.random.RandomState) -> Any:
        return self.module.BallInCup(random)

    def describe(self) -> None:
        model = self.model
        self.reward_terms = {"task": 1.0}
        self._cup, self._ball = model.site("target").id, model.body("ball").id
        self._room = model.site_size[self._cup, ::2] - model.geom("ball").size[0]
        self.observation_names = (*position_names(model), *velocity_names(model))

    def reward(self) -> Any:
        offset = self.site_xpos[..., self._cup, ::2] - self.xpos[..., self._ball, ::2]
        return self.score(in_target=(abs(offset) < self._room).all(-1) * 1.0)

    def observe(self) -> np.ndarray:
        return np.concatenate((self.qpos, self.qvel), -1)
