"""Maps of grid worlds, and the moves on them. Cells are numbered row by row from the top left."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tlenvs.errors import unknown
from tlenvs.plain import plain
from tlenvs.tasks.small.canvas import AGENT, BACKGROUND, INK, Canvas

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
LONGEST_SIDE = 300

_FOUR_ROOMS = (
    ".....#.....",
    ".....#.....",
    "...........",
    ".....#.....",
    ".....#.....",
    "#.####.....",
    ".....###.##",
    ".....#.....",
    ".....#.....",
    "...........",
    ".....#.....",
)


def _edited(closed: Sequence[tuple[int, int]], opened: Sequence[tuple[int, int]]) -> list[str]:
    marks = dict.fromkeys(closed, "#") | dict.fromkeys(opened, ".")
    return [
        "".join(marks.get((row, column), mark) for column, mark in enumerate(line))
        for row, line in enumerate(_FOUR_ROOMS)
    ]


LAYOUTS: dict[str, Sequence[str]] = {
    "four_rooms": _FOUR_ROOMS,
    "moved_door": _edited([(6, 8)], [(6, 6)]),
    "closed_door": _edited([(6, 8)], []),
    "detour": _edited([(6, 8), (9, 5), (2, 5)], [(7, 5), (0, 5)]),
    "open": ["." * 11] * 11,
}


def walls_of(layout: Any) -> np.ndarray:
    """Which cells are walls, from a layout's name or its lines of '#' and '.'."""
    if isinstance(layout, str):
        if len(layout.split()) == 1 and not set(layout) <= set("#."):
            if layout not in LAYOUTS:
                raise unknown("layout", layout, LAYOUTS)
            layout = LAYOUTS[layout]
        else:
            layout = layout.split()
    is_text = isinstance(layout, tuple | list) and all(isinstance(line, str) for line in layout)
    is_even = is_text and len(set(map(len, layout))) == 1 and layout[0]
    if not (is_even and set("".join(layout)) <= set("#.")):
        raise ValueError(
            f"layout must be one of {', '.join(LAYOUTS)}, or equally long lines of '#' for a wall"
            f" and '.' for floor, not {plain(layout)!r:.80}"
        )
    if max(len(layout), len(layout[0])) > LONGEST_SIDE:
        raise ValueError(f"a layout may have at most {LONGEST_SIDE} cells a side")
    return np.array([[mark == "#" for mark in line] for line in layout], bool)


def neighbours(walls: np.ndarray) -> np.ndarray:
    """Where each move leads from each cell, [cells, moves]. Walls and edges leave one in place."""
    width = walls.shape[1]
    cells = np.arange(walls.size)[:, None]
    rows, columns = np.array(np.divmod(cells, width)) + np.array(list(MOVES.values())).T[:, None]
    blocked = np.pad(walls, 1, constant_values=True)[rows + 1, columns + 1]
    return np.where(blocked, cells, rows * width + columns)


def cell_of(name: str, place: Any, walls: np.ndarray) -> Any:
    """The number of each [row, column] in `place`, which must be floor."""
    height, width = walls.shape
    row, column = np.asarray(place).T
    inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
    wrong = ~inside | walls[row % height, column % width]
    if wrong.any():
        where = np.reshape(place, (-1, 2))[np.argmax(wrong)].tolist()
        fault = (
            "a wall" if np.ravel(inside)[np.argmax(wrong)] else f"outside {height}×{width} cells"
        )
        raise ValueError(f"{name} {where} is {fault}; give the [row, column] of a floor cell")
    cell = row * width + column
    return cell if np.ndim(cell) else int(cell)


def cells_of(name: str, places: Any, walls: np.ndarray) -> np.ndarray:
    """The numbers of one [row, column], or of a list of them, from a keyword argument."""

    def is_place(place: Any) -> bool:
        is_pair = isinstance(place, tuple | list) and len(place) == 2
        return is_pair and all(type(x) is int and abs(x) < 2**31 for x in place)

    listed = [places] if is_place(places) else places
    if not (isinstance(listed, tuple | list) and all(map(is_place, listed))):
        raise ValueError(f"{name} must be [row, column] or a list of those, not {plain(places)!r}")
    return cell_of(name, np.array(listed, np.int64).reshape(-1, 2), walls)


def draw_cells(walls: np.ndarray, marks: Mapping[int, str], agent: int) -> Canvas:
    """The walls, the cells in `marks` in their colours, and the agent."""
    height, width = walls.shape
    side = max(height, width)
    canvas = Canvas((-0.5, 0.5 - side), (side - 0.5, 0.5))
    canvas.block((side / 2, -side / 2), side + 1, side + 1, INK)
    canvas.block(((width - 1) / 2, (1 - height) / 2), width, height, BACKGROUND)
    for cell, colour in (dict.fromkeys(np.flatnonzero(walls).tolist(), INK) | dict(marks)).items():
        canvas.block((cell % width, -(cell // width)), 1, 1, colour)
    canvas.disc((agent % width, -(agent // width)), 0.36, AGENT)
    return canvas
