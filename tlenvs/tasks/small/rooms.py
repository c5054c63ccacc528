"""Grid worlds with a goal: Rooms, and the open Grid."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Discrete

from tlenvs.errors import unknown
from tlenvs.sim.base import Parameter
from tlenvs.sim.streams import Rows
from tlenvs.tasks.small.canvas import GOAL, Canvas
from tlenvs.tasks.small.finite import FiniteTask
from tlenvs.tasks.small.layouts import (
    LAYOUTS,
    LONGEST_SIDE,
    MOVES,
    cell_of,
    cells_of,
    draw_cells,
    neighbours,
    walls_of,
)
from tlenvs.tasks.small.views import VIEWS, Pixels

_STEP, _WALL, _GOAL = range(3)


class GridWorld(FiniteTask):
    """Four moves among `walls`, until the goal or one of the `exits` is entered.

    A `mirrored` world is shown with left and right exchanged. Arguments and names are not.
    """

    defaults: ClassVar[dict[str, Any]] = {"observation": "cell", "mirrored": False, "exits": ()}
    parameters: ClassVar[dict[str, Parameter]] = FiniteTask.parameters | {
        "floor_hue": Parameter(0.6, 0, 1, part="S"),
        "goal_hue": Parameter(0.33, 0, 1, part="S"),
    }
    objective = ("goal",)
    goal: Any

    def lay_out(self, walls: np.ndarray, barred: np.ndarray, step: float, wall: float) -> None:
        """Build the world. No random start is in a `barred` cell. `step` and `wall` are rewards."""
        options = self.options
        if options.observation not in VIEWS:
            raise unknown("observation", options.observation, VIEWS)
        self.walls, self.state_count = walls, walls.size
        self.exits = cells_of("exits", options.exits, walls)
        if len(set(self.exits.tolist())) < len(self.exits):
            raise ValueError("exits lists a cell twice; give each once")
        starts = np.flatnonzero(~barred)
        if options.start is not None:
            starts = cells_of("start", options.start, walls)
        self._starts = np.setdiff1d(starts, self.exits)
        self._place_in_starts = np.full(walls.size, walls.size)
        self._place_in_starts[self._starts] = np.arange(len(self._starts))

        order = [0, 3, 2, 1] if options.mirrored else [0, 1, 2, 3]
        self.set_actions(*(list(MOVES)[move] for move in order))
        self._following = neighbours(walls)[:, order]
        self._entering = np.full(walls.size, _STEP)
        self._entering[self.exits] = _GOAL + 1 + np.arange(len(self.exits))
        terms = {"step": step, "wall": wall, "goal": 1.0}
        terms |= {f"exit{index}": 1.0 for index in range(len(self.exits))}
        self.set_events(terms, np.eye(len(terms)))

        self.view = VIEWS[options.observation](walls, self.exits, options.mirrored)
        self.observation_space, self.observation_names = self.view.space, self.view.names

    def derive(self) -> None:
        p = self.p
        self.goal = cell_of("goal", self.goal_place(), self.walls)
        if np.isin(self.goal, self.exits).any():
            raise ValueError("the goal is also one of the exits; move one of them")
        self._skipped = self._place_in_starts[self.goal]
        self._choices = len(self._starts) - (self._skipped < self.state_count)
        if not np.all(self._choices):
            raise ValueError("every start is a goal or an exit; give another start")
        usual = [self.parameters[name].default for name in ("floor_hue", "goal_hue")]
        is_tinted = np.any((p.floor_hue != usual[0]) | (p.goal_hue != usual[1]))
        if is_tinted and not isinstance(self.view, Pixels):
            raise ValueError("floor_hue and goal_hue show only with observation='pixels'")
        self.view.prepare(self.goal, p)

    def goal_place(self) -> Any:
        """The goal's [row, column]."""
        return self.p.goal

    def reset(self, rows: Rows, options: Mapping[str, Any]) -> None:
        choices, skipped = self._choices, self._skipped
        if isinstance(choices, np.ndarray):
            choices, skipped = choices[rows], skipped[rows]
        index = self.streams.integers(choices, rows=rows)
        self.state[rows] = self._starts[index + (index >= skipped)]

    def following(self, state: Any, action: Any) -> Any:
        return self.look_up(self._following, state * len(MOVES) + action)

    def judge(self, state: Any, action: Any, following: Any) -> tuple[Any, Any]:
        entered = self.look_up(self._entering, following) + _GOAL * (following == self.goal)
        event = entered + (following == state) * (_WALL - entered)
        return event, event >= _GOAL

    def state_vector(self) -> np.ndarray:
        """The row and the column."""
        return np.stack(np.divmod(self.state, self.walls.shape[1]), -1)

    def observation_of(self, state: Any) -> Any:
        return self.view.show(state)

    def set_observation(self, observation: Any) -> None:
        if isinstance(self.observation_space, Discrete):
            observation = self.checked_states(observation)
        self.state[...] = self.view.cell(observation)

    def outcomes(self) -> dict[str, Any]:
        model = super().outcomes()
        if not isinstance(self.observation_space, Discrete):
            return model
        # Rows go by what is observed. A mirror is its own inverse.
        shown = self.view.show(np.arange(self.state_count))
        model = {name: table[shown] for name, table in model.items()}
        return model | {"next_states": shown[model["next_states"]]}

    def render(self, mode: str, row: Any) -> Any:
        if isinstance(self.view, Pixels):
            return self.observe()[row].repeat(24, 0).repeat(24, 1)
        frame = super().render(mode, row)
        return frame[:, ::-1].copy() if self.options.mirrored else frame

    def draw(self, state: Any, values: Mapping[str, Any]) -> Canvas:
        goal = cell_of("goal", np.array(values["goal"]) % self.walls.shape, self.walls)
        return draw_cells(self.walls, dict.fromkeys([goal, *self.exits.tolist()], GOAL), state)


class Rooms(GridWorld):
    """Four rooms (Sutton, Precup and Singh 1999), or any `layout`, from anywhere or a `start`."""

    defaults: ClassVar[dict[str, Any]] = {"layout": None, "start": None}
    parameters: ClassVar[dict[str, Parameter]] = GridWorld.parameters | {
        "goal": Parameter((9, 9), 0, LONGEST_SIDE - 1, part="R", whole=True)
    }

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        layout = "four_rooms" if self.options.layout is None else self.options.layout
        walls = barred = walls_of(layout)
        if isinstance(layout, str) and layout in LAYOUTS:
            # The named layouts share their starts, and so differ in their transitions alone.
            barred = np.any([walls_of(name) for name in LAYOUTS], 0)
        self.lay_out(walls, barred, step=-0.1, wall=-0.5)


class Grid(GridWorld):
    """An open square whose only reward is at the goal. Negative places count from the far side."""

    defaults: ClassVar[dict[str, Any]] = {"size": 20, "start": (0, 0)}
    parameters: ClassVar[dict[str, Parameter]] = GridWorld.parameters | {
        "goal": Parameter((-1, -1), -LONGEST_SIDE, LONGEST_SIDE - 1, part="R", whole=True)
    }

    def __init__(self, shape: tuple[int, ...] = (), threads: int = 1, **options: Any) -> None:
        super().__init__(shape, threads, **options)
        size = self.options.size
        if not 2 <= size <= LONGEST_SIDE:
            raise ValueError(f"size must be from 2 to {LONGEST_SIDE}, not {size}")
        walls = np.zeros((size, size), bool)
        self.lay_out(walls, walls, step=0.0, wall=0.0)

    def goal_place(self) -> Any:
        return self.p.goal + self.options.size * (self.p.goal < 0)
