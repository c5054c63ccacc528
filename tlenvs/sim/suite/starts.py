"""Start states from a suite task's own `initialize_episode`, with one random stream per row."""

import copy
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from dm_control.mujoco import wrapper

from tlenvs.sim.base import Snapshot
from tlenvs.sim.mujoco.editor import SHAPING, Factors, ModelEditor
from tlenvs.sim.streams import Rows

_GEOMETRY = (*SHAPING, "joints")


class Starts:
    """Draws starts on a robot of its own, which has a row's geometry and otherwise nominal physics.

    The cheetah, for one, settles for 200 steps before it starts. On the shifted physics, a change
    of gravity would be a change of the initial states too.
    """

    def __init__(
        self,
        editor: ModelEditor,
        physics_class: Any,
        make_task: Callable[[np.random.RandomState], Any],
        count: int,
    ) -> None:
        self._editor, self._physics_class = editor, physics_class
        self._randoms = [np.random.RandomState(np.random.MT19937(0)) for _ in range(count)]
        self._tasks = [make_task(random) for random in self._randoms]
        self._geometry: dict[str, np.ndarray] = {}
        self._physics: Any = None

    def configure(self, factors: Factors, rows: Rows) -> None:
        """Note the geometry of `rows`."""
        for knob in _GEOMETRY:
            if knob in factors:
                blank = np.ones((len(self._tasks), factors[knob].shape[-1]))
                self._geometry.setdefault(knob, blank)[rows] = factors[knob]

    def draw(self, row: int, generator: np.random.Generator) -> Any:
        """dm_control's physics, at the start of the row's next episode until the next draw."""
        self._follow_seed(self._randoms[row], generator)
        if self._physics is None:
            model = wrapper.MjModel(copy.copy(self._editor.nominal))
            self._physics = self._physics_class.from_model(model)
        physics = self._physics
        if self._geometry:
            own = {knob: factors[row] for knob, factors in self._geometry.items()}
            self._editor.apply(physics.model.ptr, own)
        mujoco.mj_resetData(physics.model.ptr, physics.data.ptr)
        physics.after_reset()
        try:
            self._tasks[row].initialize_episode(physics)
        except RuntimeError as error:
            raise ValueError(f"this robot has no valid start, so shift it less: {error}") from None
        return physics

    @staticmethod
    def _follow_seed(random: np.random.RandomState, generator: np.random.Generator) -> None:
        """After `reset(seed=s)`, seed as the suite does for `task_kwargs={"random": s}`."""
        bits: Any = generator.bit_generator
        seeds = bits.seed_seq
        if bits.state == type(bits)(seeds).state:
            is_plain = isinstance(seeds.entropy, int) and seeds.entropy < 2**32
            random.seed(
                seeds.entropy if is_plain and not seeds.spawn_key else seeds.generate_state(4)
            )
        # A generator that has been drawn from, also one out of a snapshot, is not a new seed.
        generator.random()

    def snapshot(self) -> Snapshot:
        """The rows' streams."""
        states: list[Any] = [random.get_state() for random in self._randoms]
        return {
            "start_keys": np.array([state[1] for state in states]),
            "start_places": np.array([state[2:] for state in states], float),
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Continue from a `snapshot`."""
        rows = zip(self._randoms, snapshot["start_keys"], snapshot["start_places"], strict=True)
        for random, keys, (position, has_spare, spare) in rows:
            random.set_state(("MT19937", keys, int(position), int(has_spare), spare))
