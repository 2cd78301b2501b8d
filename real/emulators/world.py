"""What stands behind the emulators."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from real.cell_file import CellFile
from sim.task.camera import Camera, head_camera


class StillWorld:
    """A world without physics: joints go where they are driven, and sensors read what is set."""

    def __init__(self, cell: CellFile) -> None:
        self.cell = cell
        self.time = 0.0
        """Emulator time [s]."""
        self._values: dict[tuple[str, str], np.ndarray] = {}

    def advance(self, seconds: float) -> None:
        self.time += seconds

    def drive(self, device: str, targets: ArrayLike) -> None:
        self.set(device, "position", targets)

    def set(self, device: str, channel: str, value: ArrayLike) -> None:
        self._values[device, channel] = np.array(value)

    def sense(self, device: str, channel: str, default: Any = None) -> Any:
        """The channel's present value, or `default` where this world has none."""
        return self._values.get((device, channel), default)

    def camera(self, device: str) -> Camera:
        return head_camera()

    def close(self) -> None:
        """End any process of its own."""
