"""The SO-101 follower, which is the arm that moves."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from assets.so101 import JOINT_NAMES
from real.clock import Clock
from real.device import Actuator, Fault
from real.drivers.so101 import MULTI_TURN, SERVOS, So101Arm, So101ArmSection
from real.drivers.so101_outline import so101_outline
from real.settings import RadiansPerSecond

_AS_IN_LEROBOT = {"return_delay_time": 0, "maximum_acceleration": 254, "acceleration": 254}
_GRIPPER_PROTECTION = {"protection_current": 250, "overload_torque": 25}


class So101Section(So101ArmSection):
    EMULATOR = "real.emulators.so101:So101Emulator"
    LEROBOT_FOLDER = "robots/so_follower"
    MOVES = True

    max_speed: Annotated[RadiansPerSecond, Field(gt=0, le=6)] = 3.0
    gains: tuple[Annotated[int, Field(ge=0, le=254)], ...] = Field(
        (16, 0, 32), min_length=3, max_length=3
    )
    """P, I and D of every servo."""
    gripper_torque: float = Field(0.5, gt=0, le=1)
    """The share of its full torque that the gripper may use."""
    limp_when_closed: bool = False
    """Whether the torque goes off when the program ends, which lets the arm fall."""

    def open(self, name: str, clock: Clock, calibration: Mapping[str, Any]) -> So101Follower:
        return So101Follower(name, self, clock, calibration)


class So101Follower(So101Arm[So101Section], Actuator[So101Section]):
    _goals: np.ndarray | None = None

    @property
    def speed_limit(self) -> np.ndarray:  # type: ignore[override]
        return np.full(6, self.section.max_speed)

    def enable(self) -> None:
        try:
            self._configure()
            self.publish(self.sample())
            goals = self._counts.copy()
            if self._goals is not None and self.bus.read("torque_enable").all():
                goals[5] = self._goals[5]
            # An old goal would make the arm jump, so each is confirmed before the torque is on.
            for servo, goal in zip(SERVOS, goals, strict=True):
                self.bus.ensure(servo, "goal_position", goal)
            self._goals = goals
            self.bus.set_torque(True)
        except Fault as fault:
            self.fail(str(fault))
        self.check()

    def send(self, targets: np.ndarray) -> None:
        if self._goals is None or not np.isfinite(targets).all():
            raise Fault(f"{self.name}: it must be enabled, and needs finite targets: {targets}.")
        self._goals = self._scale.counts(targets)
        self.bus.write_all("goal_position", self._goals.tolist())

    def stop(self) -> None:
        if self._goals is not None:
            self._goals = np.append(self._counts[:5], self._goals[5])
            with suppress(Fault):
                self.bus.write_all("goal_position", self._goals.tolist())

    def outline(self, joints: np.ndarray) -> np.ndarray:
        return so101_outline(joints)

    def __exit__(self, *_: object) -> None:
        if self.section.limp_when_closed:
            with suppress(Fault):
                self.bus.set_torque(False)
        self.close()

    def _configure(self) -> None:
        for joint in np.flatnonzero(self.bus.read("operating_mode")):
            raise Fault(
                f"{JOINT_NAMES[joint]} is not in position mode. Run `python -m real.calibrate "
                "so101`."
            )
        if not self.bus.read("torque_enable").any():
            self.bus.set_torque(False)  # It unlocks the EEPROM, and here lets nothing fall.
        gains = {f"{term}_coefficient": self.section.gains[at] for at, term in enumerate("pid")}
        torque = round(1000 * self.section.gripper_torque)
        gripper = {"max_torque_limit": torque, "torque_limit": torque, **_GRIPPER_PROTECTION}
        for servo, phase in zip(SERVOS, self.bus.read("phase"), strict=True):
            settings = {"phase": phase & ~MULTI_TURN, **_AS_IN_LEROBOT, **gains}
            for register, value in (settings | gripper if servo == 6 else settings).items():
                self.bus.ensure(servo, register, value)
