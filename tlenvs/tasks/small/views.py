"""What the agent of a grid world sees: its cell's number, its place, beacons, or pixels."""

from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete

from tlenvs.tasks.small.base import vector_box

_IMAGE_SIDE = 16
_WALL_COLOUR, _AGENT_COLOUR = (20, 20, 20), (255, 255, 255)


class Cell:
    """The cell's number."""

    space: Space[Any]
    names: tuple[str, ...]

    def __init__(self, walls: np.ndarray, exits: np.ndarray, mirrored: bool) -> None:
        self.walls, self.exits = walls, exits
        cells = np.arange(walls.size).reshape(walls.shape)
        self.shown = (cells[:, ::-1] if mirrored else cells).ravel()
        """By cell, the cell in which it appears."""
        self.places = np.stack(np.divmod(self.shown, walls.shape[1]), -1)
        self.mirrored = mirrored
        self.describe()

    def describe(self) -> None:
        """Set `space` and `names`."""
        self.space = Discrete(self.walls.size)
        self.names = tuple(f"{row},{column}" for row, column in self.places.tolist())

    def prepare(self, goal: Any, parameters: Any) -> None:
        """Take note of the goal's cell and the parameters in force."""

    def show(self, cell: Any) -> Any:
        """The observation in each cell, in a new array."""
        return self.shown.take(cell)

    def cell(self, observation: Any) -> Any:
        """The cell in which each observation is made."""
        return self.shown.take(observation)


class Place(Cell):
    """Row and column, as floats."""

    def describe(self) -> None:
        self.space = vector_box([0, 0], np.maximum(np.array(self.walls.shape) - 1, 1))
        # Mirrored, the second entry is another quantity, and must not be matched with the first.
        self.names = ("row", "mirrored_column" if self.mirrored else "column")
        self.table = self.places.astype(np.float32)

    def show(self, cell: Any) -> Any:
        return self.table.take(cell, 0)

    def cell(self, observation: Any) -> Any:
        row, column = np.rint(observation[..., :2]).astype(np.int64).T
        return self.shown.take(np.ravel_multi_index((row, column), self.walls.shape, mode="clip"))


class Beacons(Place):
    """Row and column, then the signals of beacons on the goal and in the four corners.

    A signal falls linearly with distance, through walls, from 1 to 0 across the diagonal.
    """

    def describe(self) -> None:
        super().describe()
        height, width = self.walls.shape
        corners = {"nw": 0, "ne": width - 1, "sw": (height - 1) * width, "se": height * width - 1}
        self.names += ("beacon.goal", *(f"beacon.{name}" for name in corners))
        self.space = vector_box([0] * 7, [max(height - 1, 1), max(width - 1, 1), *[1] * 5])
        cells = np.arange(self.walls.size)
        signals = [self.signal(cells, beacon) for beacon in (0, *corners.values())]
        self.table = np.column_stack([self.table, *signals]).astype(np.float32)

    def signal(self, cell: Any, beacon: Any) -> Any:
        """The strength, in `cell`, of the beacon in another."""
        down, across = (self.places.take(cell, 0) - self.places.take(beacon, 0)).T
        height, width = self.walls.shape
        return 1 - np.sqrt((down * down + across * across) / ((height - 1) ** 2 + (width - 1) ** 2))

    def prepare(self, goal: Any, parameters: Any) -> None:
        self.own_goals = goal if np.ndim(goal) else None
        if self.own_goals is None:
            self.table[:, 2] = self.signal(np.arange(self.walls.size), goal)

    def show(self, cell: Any) -> Any:
        observation = self.table.take(cell, 0)
        if self.own_goals is not None:
            observation[:, 2] = self.signal(cell, self.own_goals)
        return observation


class Pixels(Cell):
    """A colour image with a pixel for each cell, framed in wall to at least 16×16."""

    def describe(self) -> None:
        size = np.maximum(self.walls.shape, _IMAGE_SIDE)
        self.size = height, width = size.tolist()
        self.space = Box(0, 255, (height, width, 3), np.uint8)
        row, column = (self.places + (size - self.walls.shape) // 2).T
        self.pixel = row * width + column
        """By cell, its pixel."""
        self.is_floor = np.isin(np.arange(height * width), self.pixel[~self.walls.ravel()])
        side = "mirrored " * self.mirrored
        self.names = tuple(
            f"{side}{r},{c}.{channel}" for r, c in np.ndindex(height, width) for channel in "rgb"
        )

    def prepare(self, goal: Any, parameters: Any) -> None:
        goal, floor_hue, goal_hue = np.broadcast_arrays(
            goal, parameters.floor_hue, parameters.goal_hue
        )
        is_goal = np.arange(len(self.is_floor)) == self.pixel[goal][..., None]
        is_goal[..., self.pixel[self.exits]] = True
        floor = np.where(self.is_floor[:, None], _colour(floor_hue, 0.5), _WALL_COLOUR)
        self.scene = np.where(is_goal[..., None], _colour(goal_hue, 1.0), floor).astype(np.uint8)

    def show(self, cell: Any) -> Any:
        shape = np.shape(cell)
        image = np.empty((*shape, len(self.is_floor), 3), np.uint8)
        image[...] = self.scene
        image[*np.indices(shape, sparse=True), self.pixel.take(cell)] = _AGENT_COLOUR
        return image.reshape(*shape, *self.size, 3)

    def cell(self, observation: Any) -> Any:
        brightness = np.sum(observation, -1).reshape(*np.shape(observation)[:-3], -1)
        return brightness[..., self.pixel].argmax(-1)


def _colour(hue: np.ndarray, brightness: float) -> np.ndarray:
    """The saturated colour of each hue, as [..., 1, 3]."""
    sector = (6 * hue[..., None, None] + (0, 4, 2)) % 6
    return np.rint(255 * brightness * np.clip(abs(sector - 3) - 1, 0, 1))


VIEWS: dict[str, type[Cell]] = {"cell": Cell, "place": Place, "beacons": Beacons, "pixels": Pixels}
