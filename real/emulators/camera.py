"""Serves the world's pictures to an emulated camera, which asks only when it is read."""

import io
from typing import Any

import numpy as np

from real.drivers.camera import CameraCalibration, CameraSection
from real.drivers.stream import Lens
from real.emulators.camera_feed import ALIVE, CHUNK, FRAME, MORE
from real.emulators.camera_sections import emulated_section
from real.emulators.emulator import Emulator
from real.emulators.wire import Line, Wire
from real.emulators.world import StillWorld
from real.perception.plane import table_inverse_depth

_GREY, _RANGE = 128, 6.0


class CameraEmulator(Emulator[CameraSection]):
    """Its size and lens are the world's. Where the world has no pictures, it sees a bare table."""

    def __init__(self, name: str, section: CameraSection, world: StillWorld, wire: Wire) -> None:
        super().__init__(name, section, world, wire)
        self._address, self._unsent = wire.listen(self._handle), io.BytesIO()
        self._camera = world.camera(name)
        fx, fy, cx, cy = self._camera.intrinsics[0].tolist()
        self._lens = Lens((fx, fy, cx - 0.5, cy - 0.5))

    def rewired(self) -> CameraSection:
        return emulated_section(self.section, self._address, self._camera.size, self._lens)

    def calibration(self) -> dict[str, Any]:
        pose = self._camera.X_world_camera[0].tolist()
        entry = CameraCalibration(size=self._camera.size, lens=self._lens, X_world_camera=pose)
        return entry.model_dump()

    def _handle(self, line: Line) -> None:
        for request in line.received:
            if request == ALIVE[0]:
                line.send(ALIVE)
            elif request == FRAME[0]:
                self._unsent = io.BytesIO()
                np.savez(self._unsent, allow_pickle=False, **self._frame())
                line.send(self._unsent.tell().to_bytes(4))
                self._unsent.seek(0)
            elif request == MORE[0]:
                line.send(self._unsent.read(CHUNK))
        line.received.clear()

    def _frame(self) -> dict[str, np.ndarray]:
        grey = np.full((*self._camera.size[::-1], 3), _GREY, np.uint8)
        frame = {"colour": self.world.sense(self.name, "colour", grey)}
        if getattr(self.section, "depth", False):
            if (depth := self.world.sense(self.name, "depth")) is None:
                inverse = table_inverse_depth(self._camera)
                depth = (inverse > 1 / _RANGE) / np.maximum(inverse, 1 / _RANGE)
            frame["depth"] = np.asarray(depth, np.float32)
            if (labels := self.world.sense(self.name, "labels")) is not None:
                frame["labels"] = labels
        return frame
