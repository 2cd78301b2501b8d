"""Worlds without physics for the tests of cameras and teleoperation."""

from real.connections import StartWorld
from real.emulators.world import StillWorld
from sim.task.camera import look_at


class SmallPictures(StillWorld):
    def camera(self, device):
        return look_at((0.0, -0.05, 0.62), (0.0, 0.3, 0.0), focal_length=80.0, size=(96, 64))


class PegStart(StartWorld):
    def camera(self, device):
        return look_at((0.0, 0.0, 0.3), (0.3, 0.0, 0.0), focal_length=50.0, size=(64, 48))
