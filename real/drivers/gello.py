"""Gello: a small copy of the UR5e made of Dynamixel servos, with a trigger for the gripper."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from real.clock import Clock
from real.device import Channels, Fault
from real.drivers.entries import Entry, parse_entry
from real.drivers.leader import Leader, LeaderSection
from real.drivers.polled import PolledServos
from real.drivers.servo_bus import BusSection, ServoBus
from real.settings import Hertz, Metres, Seconds, count

MODEL = "Xl330"
POSITION_ADDRESS = 132
RADIANS_PER_COUNT = np.pi / 2048
SHORTEST_PULL = np.radians(5.0)


class GelloSection(BusSection, LeaderSection):
    EMULATOR = "real.emulators.gello:GelloEmulator"

    baud_rate: int = Field(57_600, gt=0)
    # At that rate, seven replies take 18 ms, and an FTDI adapter holds them back for 16 more.
    rate: Annotated[Hertz, Field(ge=10, le=500)] = 20.0
    timeout: Annotated[Seconds, Field(gt=0, le=1)] = 0.04
    max_age: Annotated[Seconds, Field(gt=0, le=5)] = 0.18
    ids: Annotated[tuple[Annotated[int, Field(ge=0, le=252)], ...], count(7)] = tuple(range(1, 8))
    """Of the six joints and the trigger."""
    signs: Annotated[tuple[Literal[-1, 1], ...], count(6)] = (1, 1, -1, 1, 1, 1)
    gripper: str | None = None
    """The name of the gripper that the trigger commands."""
    opening: Annotated[Metres, Field(gt=0, le=0.2)] = 0.08
    """How wide the trigger opens it."""
    squeeze_to: Literal["open", "close"] = "open"
    """With `open`, letting go of the trigger drops nothing."""

    @model_validator(mode="after")
    def _has_distinct_ids(self) -> Self:
        if len(set(self.ids)) < len(self.ids):
            raise ValueError("the ids must differ")
        return self

    @property
    def drives(self) -> tuple[str, ...]:
        return (self.follows,) if self.gripper is None else (self.follows, self.gripper)

    @property
    def servos(self) -> dict[int, str]:
        names = [*(f"joint {joint}" for joint in range(1, 7)), "the trigger"]
        return dict(zip(self.ids, names, strict=True))

    def open(self, name: str, clock: Clock, calibration: Mapping[str, Any]) -> Gello:
        return Gello(name, self, clock, parse_entry(GelloCalibration, calibration, name, "gello"))


class GelloCalibration(Entry):
    offsets: Annotated[tuple[float, ...], count(6)]
    """Each servo's angle [rad] when its joint is at zero."""
    released: float
    squeezed: float
    """The trigger's angles [rad]."""

    @model_validator(mode="after")
    def _has_a_pull(self) -> Self:
        if abs(within_half_turn(self.squeezed - self.released)) < SHORTEST_PULL:
            raise ValueError("the trigger hardly moves")
        return self


def within_half_turn(angles: Any) -> Any:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def read_angles(bus: ServoBus, section: GelloSection) -> np.ndarray:
    """The angles [rad] of all seven servos, before any calibration."""
    data, errors = bus.read_block(POSITION_ADDRESS, 4)
    for servo, error in zip(section.servos.values(), errors, strict=True):
        if error & 0x7F:  # The top bit is a hardware alarm, and the reading still holds.
            raise Fault(f"{servo} answers with error {error & 0x7F}. Is it an X-series Dynamixel?")
    return data.view("<i4")[:, 0] * RADIANS_PER_COUNT


class Gello(PolledServos[GelloSection], Leader[GelloSection]):
    """`position` is six joints [rad], and then the opening [m] if it commands a gripper."""

    MODEL = MODEL

    def __init__(
        self, name: str, section: GelloSection, clock: Clock, calibration: GelloCalibration
    ) -> None:
        super().__init__(name, section, clock)
        self.servos, self._calibration, self._turns = section.servos, calibration, np.zeros(6)

    def prepare(self) -> None:
        read_angles(self.bus, self.section)
        self.bus.set_torque(False)

    def sample(self) -> Channels:
        angles, known = read_angles(self.bus, self.section), self._calibration
        position = (angles[:6] - known.offsets) * self.section.signs
        if self.section.gripper is not None:
            full = within_half_turn(known.squeezed - known.released)
            pull = np.clip(within_half_turn(angles[6] - known.released) / full, 0.0, 1.0)
            share = pull if self.section.squeeze_to == "open" else 1.0 - pull
            position = np.append(position, share * self.section.opening)
        return {"position": position}

    def read(self) -> Channels:
        position = super().read()["position"].copy()
        position[:6] += 2 * np.pi * self._turns
        return {"position": position}

    def align(self, follower: np.ndarray) -> None:
        self._turns = np.rint((follower[:6] - super().read()["position"][:6]) / (2 * np.pi))
