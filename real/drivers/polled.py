"""What the drivers of servo chains share: they connect, and then read at a fixed rate."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from real.clock import Job
from real.device import Channels, Device, Fault
from real.drivers.servo_bus import BusSection, ServoBus


class PolledServos[S: BusSection](Device[S]):
    MODEL: ClassVar[str]
    servos: Mapping[int, str]
    """The name of each id."""
    bus: ServoBus
    _job: Job | None = None

    @abstractmethod
    def prepare(self) -> None:
        """Check the servos, once the bus is open."""

    @abstractmethod
    def sample(self) -> Channels: ...

    def connect(self) -> None:
        try:
            self.bus = ServoBus(self.section, self.MODEL, self.servos, self.clock)
            self.prepare()
            self.publish(self.sample())
        except Fault as fault:
            raise Fault(f"{self.name}: {fault}") from fault
        self._job = self.clock.every(1.0 / self.section.rate, self._poll)

    def close(self) -> None:
        if self._job is not None:
            self._job.cancel()
        if hasattr(self, "bus"):
            self.bus.close()

    def _poll(self) -> None:
        if self.fault is None:
            try:
                self.publish(self.sample())
            except Fault as fault:
                self.fail(str(fault))
