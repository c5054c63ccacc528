"""Simple pictures, drawn in a task's own coordinates."""

from collections.abc import Sequence

import numpy as np

Point = Sequence[float]

BACKGROUND, INK, FAINT = "#f6f4ee", "#33373d", "#cfcabd"
AGENT, LINK, GOAL, WATER = "#d1495b", "#edae49", "#2a9d6f", "#4d8fcb"
_WIDTH = 480
_OVERSAMPLING = 2


class Canvas:
    """A view of the rectangle from `low` to `high`, with y upwards."""

    def __init__(self, low: Point, high: Point) -> None:
        from PIL import Image, ImageDraw

        self._left, self._top = low[0], high[1]
        width = _WIDTH * _OVERSAMPLING
        self._scale = width / (high[0] - low[0])
        # Video encoders want even sizes.
        height = 2 * _OVERSAMPLING * round((high[1] - low[1]) * self._scale / 2 / _OVERSAMPLING)
        self._image = Image.new("RGB", (width, max(height, 2 * _OVERSAMPLING)), BACKGROUND)
        self._pen = ImageDraw.Draw(self._image)

    def _pixel(self, x: float, y: float) -> tuple[float, float]:
        across, down = np.clip([x - self._left, self._top - y], -1e3, 1e3) * self._scale
        return float(across), float(down)

    def line(self, points: Sequence[Point], width: float, colour: str = INK) -> None:
        """A line through `points`, with round ends."""
        thickness = max(1, round(width * self._scale))
        self._pen.line([self._pixel(*point) for point in points], colour, thickness, "curve")
        for end in (points[0], points[-1]):
            self.disc(end, width / 2, colour)

    def disc(self, centre: Point, radius: float, colour: str) -> None:
        """A filled circle."""
        self._pen.ellipse(self._corners(centre, radius, radius), colour)

    def block(self, centre: Point, width: float, height: float, colour: str) -> None:
        """A filled rectangle."""
        self._pen.rectangle(self._corners(centre, width / 2, height / 2), colour)

    def _corners(self, centre: Point, across: float, up: float) -> list[tuple[float, float]]:
        x, y = centre
        return [self._pixel(x - across, y + up), self._pixel(x + across, y - up)]

    def pixels(self) -> np.ndarray:
        """The picture, as [height, width, 3] bytes."""
        return np.array(self._image.reduce(_OVERSAMPLING))
