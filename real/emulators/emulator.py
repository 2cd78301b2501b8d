"""What every emulator is: one device's end of the wire, attached to a world."""

from abc import ABC, abstractmethod
from typing import Any

from real.device import DeviceSection
from real.emulators.wire import Wire
from real.emulators.world import StillWorld


class Emulator[S: DeviceSection](ABC):
    """Its further methods stage faults."""

    def __init__(self, name: str, section: S, world: StillWorld, wire: Wire) -> None:
        self.name, self.section, self.world, self.wire = name, section, world, wire

    @abstractmethod
    def rewired(self) -> DeviceSection:
        """The section that leads a driver here. Every `Link` of the user's is replaced."""

    def calibration(self) -> dict[str, Any]:
        """The true entry of the calibration file."""
        return {}

    def step(self, seconds: float) -> None:  # noqa: B027
        """Let time pass, before the world does."""

    def publish(self) -> None:  # noqa: B027
        """Push a sample, after the world has moved."""

    def keep_alive(self) -> None:  # noqa: B027
        """Called several times a second of wall time, by which a client may judge its link."""

    def silence(self, silent: bool = True) -> None:
        """Drop the link, or bring it back."""
        self.wire.silent = silent

    def stage(self, attribute: str, value: Any) -> None:
        """Set one of the switches that stage a fault."""
        getattr(self, attribute)
        setattr(self, attribute, value)
