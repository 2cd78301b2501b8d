"""What the parallel grippers share. Their `position` is the opening between the fingers [m]."""

import math
import threading
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from real.clock import Clock, Job
from real.device import Actuator, DeviceSection, Fault
from real.settings import Metres, MetresPerSecond, Seconds

_POLL_PERIOD = 0.05  # [s]
_SAME_TARGET = 0.001  # [m]


class GripperSection(DeviceSection):
    MOVES: ClassVar[bool] = True

    max_age: Annotated[Seconds, Field(gt=0, le=5)] = 0.15
    stroke: Metres
    speed: MetresPerSecond
    opening: Annotated[Metres, Field(ge=0.01, le=0.08)] = 0.03
    """How far it opens in tasks that know only open and closed."""


class Gripper[S: GripperSection](Actuator[S]):
    """A subclass speaks the protocol, and raises OSError when the line fails."""

    is_arm = False

    def __init__(self, name: str, section: S, clock: Clock) -> None:
        super().__init__(name, section, clock)
        self.lower, self.upper = np.zeros(1), np.array([section.stroke])
        self.speed_limit = np.array([section.speed])
        self._line = threading.RLock()
        self._job: Job | None = None
        self._target, self._sent = math.nan, -math.inf
        self._arrived, self._enabled = True, False

    def connect(self) -> None:
        self._attempt(self._open)
        self._attempt(self._sample)
        self._job = self.clock.every(_POLL_PERIOD, self._poll)

    def close(self) -> None:
        if self._job is not None:
            self._job.cancel()
        self.stop()
        self._close()

    def enable(self) -> None:
        self._attempt(self._prepare)
        self._target, self._arrived, self._enabled = math.nan, True, True

    def send(self, targets: np.ndarray) -> None:
        if not abs(targets[0] - self._target) < _SAME_TARGET:
            with self._line:
                self._attempt(lambda: self._command(float(targets[0])))
                self._target, self._sent, self._arrived = targets[0], self.clock.now(), False

    def stop(self) -> None:
        with self._line, suppress(OSError):
            moving, self._enabled, self._arrived = not self._arrived, False, True
            if moving:
                self._halt()

    def is_moving(self) -> bool:
        longest = 2.0 + self.section.stroke / self.section.speed
        if not self._arrived and self.clock.now() > self._sent + longest:
            self.fail(f"it has not finished its move in {longest:.1f} s. Look for an obstacle.")
        return not self._arrived

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            with self._line:
                action()
        except OSError as error:
            self.fail(f"{error}. {self._advice()}")
            raise Fault(self.fault) from error

    def _poll(self) -> None:
        with self._line, suppress(OSError):  # A run of lost replies makes the sample stale.
            if self.fault is None:
                self._sample()

    def _sample(self) -> None:
        opening, at_rest, error = self._status()
        self._arrived |= at_rest
        self.publish({"position": np.array([opening])})
        # Until it is enabled, it may still show how the last run left it.
        if error and self._enabled:
            self.fail(error)

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _status(self) -> tuple[float, bool, str]:
        """The opening [m], whether the last command is done, and any error in words."""

    @abstractmethod
    def _prepare(self) -> None: ...

    @abstractmethod
    def _command(self, opening: float) -> None: ...

    @abstractmethod
    def _halt(self) -> None: ...

    @abstractmethod
    def _advice(self) -> str:
        """What to check when the line fails."""
