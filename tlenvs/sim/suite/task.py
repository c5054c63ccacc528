"""The base of dm_control's tasks. The suite draws the starts and computes the rewards."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cache, cached_property
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar

import mujoco
import numpy as np
from dm_control.suite import common

from tlenvs.sim.base import Outcome, Settings, Snapshot
from tlenvs.sim.mujoco.editor import ModelEditor, without_textures
from tlenvs.sim.mujoco.task import MujocoTask
from tlenvs.sim.streams import Rows
from tlenvs.sim.suite.physics import SuiteBatchPhysics, SuiteSinglePhysics
from tlenvs.sim.suite.starts import Starts


class SuiteTask(MujocoTask):
    """A task of the suite, natively batched. Its observation is the suite's, flattened in order."""

    module: ClassVar[ModuleType]
    """The suite's module of the task's domain."""
    defaults: ClassVar[dict[str, Any]] = {"frame_skip": 1}
    camera: ClassVar[int] = 0
    single_physics = SuiteSinglePhysics
    batch_physics = SuiteBatchPhysics
    objective = ("task",)
    finds_ground: ClassVar[bool] = False
    """Whether the suite's start already puts a robot of any size on or above the floor."""

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        if self.options.camera_id is None and self.options.camera_name is None:
            self.options.camera_id = self.camera
        # The suite's starts are not a pose plus noise, so they have no spread to scale.
        del self.knobs["spread"]
        self.suite_task = self.make_task(np.random.RandomState(0))
        self._starts = Starts(self.editor, self.module.Physics, self.make_task, math.prod(shape))

    @classmethod
    def all_defaults(cls) -> dict[str, Any]:
        return {name: each for name, each in super().all_defaults().items() if name != "xml_file"}

    @classmethod
    def read_spec(cls) -> mujoco.MjSpec:
        """The model as the suite runs it."""
        return spec_of(cls.module.get_model_and_assets()[0])

    def load(self) -> ModelEditor:
        return ModelEditor.from_spec(_untextured_spec(type(self)).copy())

    @abstractmethod
    def make_task(self, random: np.random.RandomState) -> Any:
        """The suite's task object."""

    @abstractmethod
    def reward(self) -> Any:
        """What `suite_task.get_reward` gives in each row."""

    def score(self, **readings: Any) -> Any:
        """The suite's reward, for a stand-in physics whose methods return these `readings`."""
        methods = {name: _returning(value) for name, value in readings.items()}
        return self.suite_task.get_reward(SimpleNamespace(**methods))

    def sensors(self, *names: str) -> np.ndarray:
        """Where the named sensors are in `sensordata`."""
        found = (self.model.sensor(name) for name in names)
        return np.concatenate([each.adr[0] + np.arange(each.dim[0]) for each in found])

    def configure(self, settings: Settings, rows: Rows) -> None:
        super().configure(settings, rows)
        self._starts.configure(settings.factors, rows)
        if self.finds_ground:
            self._lift[...] = 0

    def draw_start(self, rows: Rows, spread: np.ndarray) -> None:
        warm_start = self.physics.field("qacc_warmstart")
        for row, generator in self.streams.each(rows):
            physics = self._starts.draw(row if self.shape else 0, generator)
            data = physics.data.ptr
            self.qpos[row], self.qvel[row] = data.qpos, data.qvel
            warm_start[row] = data.qacc_warmstart
            self.take_start(row, physics)

    def take_start(self, row: Any, physics: Any) -> None:
        """Copy what else the suite has drawn into its `physics`."""

    def outcome(self, action: Any) -> Outcome:
        reward = self.reward()
        return reward, self.stack(reward), False, {}

    def snapshot(self) -> Snapshot:
        return super().snapshot() | self._starts.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self._starts.restore(snapshot)

    @cached_property
    def mujoco_renderer(self) -> Any:
        """Gymnasium's renderer, on a model of its own that has the suite's textures."""
        model = ModelEditor.from_spec(self.read_spec()).nominal
        return self.renderer_of(model, mujoco.MjData(model))

    def render(self, mode: str, row: Any) -> Any:
        renderer = self.mujoco_renderer
        self.editor.copy_physics(self.physics.model_of(row), renderer.model)
        self.decorate(renderer.model, row)
        renderer.data.qpos[:] = self.qpos[row]
        mujoco.mj_forward(renderer.model, renderer.data)
        return renderer.render(mode)

    def decorate(self, model: mujoco.MjModel, row: Any) -> None:
        """Show in the renderer's `model` what the row keeps outside its physics."""


def spec_of(xml: bytes | str) -> mujoco.MjSpec:
    """One of the suite's model files, parsed."""
    text = xml.decode() if isinstance(xml, bytes) else xml
    return mujoco.MjSpec.from_string(text, include=dict(common.ASSETS))


@cache
def _untextured_spec(task: type[SuiteTask]) -> mujoco.MjSpec:
    """The sky alone would add 11 MB to each copy of the model, and most of the time to build it."""
    return without_textures(task.read_spec())


def _returning(value: Any) -> Callable[[], Any]:
    return lambda: value
