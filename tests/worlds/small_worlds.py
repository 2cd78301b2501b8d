"""What the tests of cameras and teleoperation run in other processes."""

import threading

import numpy as np

from real.drivers.camera import CameraSection
from real.emulators.start_world import StartWorld
from real.emulators.world import StillWorld
from sim.task.camera import look_at


class SmallPictures(StillWorld):
    def camera(self, device):
        return look_at((0.0, -0.05, 0.62), (0.0, 0.3, 0.0), focal_length=80.0, size=(96, 64))


class PegStart(StartWorld):
    def camera(self, device):
        return look_at((0.0, 0.0, 0.3), (0.3, 0.0, 0.0), focal_length=50.0, size=(64, 48))


class HangingCamera(CameraSection):
    def stream(self):
        return HangingStream()


class HangingStream:
    """It gives one frame, and never returns from waiting for the next."""

    lens, spent = None, False

    def capture(self, timeout):
        if self.spent:
            threading.Event().wait()
        self.spent = True
        return {"colour": np.zeros((4, 4, 3), np.uint8)}
