"""What every driver is: a source of timestamped samples, and perhaps something that moves."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from assets.errors import InputError
from real.clock import SAME_TIME, Clock
from real.settings import LINK, Seconds, Section

type Channels = dict[str, np.ndarray]
"""One sample of a device, such as its `position` and `current`."""

SERVO_PERIOD = 0.025
"""How often [s] all devices are checked, and arms that stream are sent a target."""


class Fault(InputError):
    """Something is wrong with the cell, and it must not move. The message has cause and fix."""


class DeviceSection(Section, ABC):
    """A table `[devices.<name>]` of the cell file."""

    EMULATOR: ClassVar[str]
    """The class that stands in for the device, as `module:Class`."""
    MOVES: ClassVar[bool] = False
    """Whether its driver is an `Actuator`."""

    kind: str
    max_age: Annotated[Seconds, Field(gt=0, le=5)] = 0.1
    """A sample that is older is stale, which stops the cell."""

    def links(self) -> dict[str, str]:
        """Those of its settings that lead to hardware."""
        fields = type(self).model_fields.items()
        return {key: getattr(self, key) for key, field in fields if LINK in field.metadata}

    @abstractmethod
    def open(self, name: str, clock: Clock, calibration: Mapping[str, Any]) -> Device:
        """The driver, not yet connected. `calibration` is this device's entry of the file."""


class Device[S: DeviceSection](ABC):
    """A driver publishes samples from a job of its clock. Inside `with`, it is connected."""

    def __init__(self, name: str, section: S, clock: Clock) -> None:
        self.name, self.section, self.clock = name, section, clock
        self.stamp = -math.inf
        """When the newest sample arrived [s]."""
        self.fault: str | None = None
        self._channels: Channels = {}

    @abstractmethod
    def connect(self) -> None:
        """Publish a first sample, or raise a `Fault`. Nothing moves."""

    @abstractmethod
    def close(self) -> None:
        """It is also called after `connect` has failed half-way."""

    def publish(self, channels: Channels) -> None:
        self._channels = channels
        self.stamp = self.clock.now()

    def fail(self, message: str) -> None:
        """Latch a fault. The first is kept, as it is the cause of any others."""
        self.fault = self.fault or f"{self.name}: {message}"

    def is_stale(self) -> bool:
        return self.clock.now() - self.stamp > self.section.max_age + SAME_TIME

    def check(self) -> None:
        if self.is_stale():
            age = self.clock.now() - self.stamp
            self.fail(f"no new sample for {age:.2f} s. Check its power and its link.")
        if self.fault is not None:
            raise Fault(self.fault)

    def read(self) -> Channels:
        """The newest sample, which is never a stale one."""
        self.check()
        return self._channels

    def recover(self) -> None:
        """Clear a latched fault by connecting afresh."""
        self.close()
        self.fault = None
        self.connect()

    def __enter__(self) -> Self:
        try:
            self.connect()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Actuator[S: DeviceSection](Device[S]):
    """An arm or a gripper. Only a `Station` sends it targets, in the units of its `position`."""

    lower: np.ndarray
    upper: np.ndarray
    speed_limit: np.ndarray
    """Of each joint, in its unit a second."""
    is_arm: ClassVar[bool] = True
    """An arm's joints are angles, and it has an outline. Otherwise it is a gripper."""
    finger_reach: ClassVar[float] = 0.0
    """How far [m] an arm's fingers stand out beyond the end of its outline's last axis."""
    streams: ClassVar[bool] = False
    """Whether it wants a target at every tick of the servo loop, or only where each step ends."""

    @abstractmethod
    def enable(self) -> None:
        """Get ready to move, holding the present position. It is called again after `stop`."""

    @abstractmethod
    def send(self, targets: np.ndarray) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Stand still at once and keep any grip. It never raises."""

    def outline(self, joints: np.ndarray) -> np.ndarray:
        """An arm's capsules in the world (n, K, 7), from its base to its fingertips."""
        raise NotImplementedError

    def is_moving(self) -> bool:
        """Whether a gripper is still on its way."""
        return False
