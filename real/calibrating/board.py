"""The ChArUco board: its picture, and its corners in a photograph."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from assets.errors import InputError
from assets.extras import import_extra

_FEWEST_CORNERS = 10
_MARKERS = 250


@dataclass(frozen=True, eq=False)
class Corners:
    """Those that one picture shows."""

    points: np.ndarray
    """In the board's frame [m], (k, 3): x along a row, y down a column, z into the paper."""
    pixels: np.ndarray
    """As OpenCV counts them, (k, 2)."""


@dataclass(frozen=True, kw_only=True)
class Board:
    """A ChArUco board with OpenCV's dictionary 4X4_250. The default fits A4 and Letter."""

    columns: int = 7
    rows: int = 5
    square: float = 0.035
    """The side of a square [m]. A printer's scaling of up to 10 % is measured and allowed for."""
    marker: float = 0.75
    """The side of a marker, as a share of a square's."""

    def __post_init__(self) -> None:
        if min(self.columns, self.rows) < 5 or self.columns * self.rows > 2 * _MARKERS:
            raise InputError("A board needs at least 5 columns and rows, and at most 500 squares.")
        if not (0.005 <= self.square <= 0.2 and 0.4 <= self.marker <= 0.9):
            raise InputError(
                "square must be from 0.005 to 0.2 m (35 mm is 0.035), and marker from 0.4 to 0.9."
            )

    def picture(self, pixels_per_square: int) -> np.ndarray:
        """Without a margin, uint8 (H, W)."""
        size = self.columns * pixels_per_square, self.rows * pixels_per_square
        return self._board.generateImage(size)

    def find(self, colour: np.ndarray) -> Corners | None:
        """None if too little of it shows to give a pose."""
        cv2 = import_extra("cv2", "robot")
        grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
        pixels, ids = cv2.aruco.CharucoDetector(self._board).detectBoard(grey)[:2]
        if (
            ids is None
            or len(ids) < _FEWEST_CORNERS
            or self._board.checkCharucoCornersCollinear(ids)
        ):
            return None
        points, pixels = self._board.matchImagePoints(pixels, ids)
        return Corners(points.reshape(-1, 3), pixels.reshape(-1, 2))

    @property
    def _board(self) -> Any:
        aruco = import_extra("cv2", "robot").aruco
        markers = aruco.getPredefinedDictionary(aruco.DICT_4X4_250)
        shape = self.columns, self.rows
        return aruco.CharucoBoard(shape, self.square, self.marker * self.square, markers)
