"""The fingers of an emulated parallel gripper."""

from abc import abstractmethod

from real.drivers.gripper import GripperSection
from real.emulators.emulator import Emulator
from real.emulators.wire import Wire
from real.emulators.world import StillWorld


class GripperEmulator[S: GripperSection](Emulator[S]):
    """The fingers move at a constant speed, and stop on the world's channel `obstacle`, a width."""

    def __init__(self, name: str, section: S, world: StillWorld, wire: Wire) -> None:
        super().__init__(name, section, world, wire)
        self.opening = float(world.sense(name, "position", [section.opening])[0])
        self.goal: float | None = None
        self.speed = section.speed
        world.drive(name, [self.opening])

    def step(self, seconds: float) -> None:
        if self.goal is None:
            return
        obstacle = min(float(self.world.sense(self.name, "obstacle", 0.0)), self.opening)
        end, travel = max(self.goal, obstacle), self.speed * seconds
        self.opening = min(max(end, self.opening - travel), self.opening + travel)
        self.world.drive(self.name, [self.opening])
        if self.opening == end:
            blocked, self.goal = end > self.goal, None
            self._arrive(blocked)

    @abstractmethod
    def _arrive(self, blocked: bool) -> None: ...
