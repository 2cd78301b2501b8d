"""The Universal Robots UR5e, through ur_rtde."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial.transform import Rotation

from assets import ur5e
from assets.errors import InputError
from real.clock import SAME_TIME, Clock, Job
from real.device import SERVO_PERIOD, Actuator, DeviceSection, Fault
from real.remote import Remote
from real.settings import Hertz, Link, Metres, MetresList, RadiansList, Seconds, count
from sim.task.kinematics import Arm

PROTECTIVE_STOP, EMERGENCY_STOP = 1 << 2, 0b111 << 5
"""Among the safety bits."""

_STOPS = {
    EMERGENCY_STOP: "emergency stop. Release the button, then power the arm on at the pendant.",
    PROTECTIVE_STOP: "protective stop. Clear what it hit, wait 5 s and unlock it at the pendant.",
    1 << 4: "safeguard stop. Close the guard.",
    1 << 3 | 0b111 << 8: "its safety system has stopped it. See the pendant.",
}
_ADVICE = {
    "in use": "Switch off EtherNet/IP, PROFINET and Modbus at the pendant and end any other RTDE "
    "client, such as the ROS driver, or set upper_registers = true.",
    "remote control": "Switch the pendant to Remote Control.",
}
_CLIENTS = "real.drivers.rtde_clients"
_CLIENT_ERRORS = (OSError, RuntimeError, ValueError)


class Ur5eSection(DeviceSection):
    EMULATOR: ClassVar[str] = "real.emulators.ur5e:Ur5eEmulator"
    MOVES: ClassVar[bool] = True

    address: Link
    base_position: Annotated[MetresList, count(3)]
    """Of the controller's base frame, in the table's."""
    base_rotation: Annotated[RadiansList, count(3)]
    """Roll, pitch and yaw: about the table's x, then its y, then its z."""
    tool_length: Annotated[Metres, Field(ge=0.1, le=0.5)] = ur5e.TOOL_LENGTH
    home: Annotated[RadiansList, count(6)] | None = None
    """Where it starts in the in-air task, if not where the study's arm does."""
    hanger_position: Annotated[MetresList, count(3)] | None = None
    hanger_rotation: Annotated[RadiansList, count(3)] | None = None
    """Of a hanger that it holds, in the fingertips' frame, if not as in the simulated task."""
    joints_min: Annotated[RadiansList, count(6)] = tuple(-ur5e.JOINT_LIMITS)
    joints_max: Annotated[RadiansList, count(6)] = tuple(ur5e.JOINT_LIMITS)
    lookahead: Annotated[Seconds, Field(ge=0.03, le=0.2)] = 0.05
    gain: Annotated[float, Field(ge=100, le=2000)] = 300.0
    watchdog: Annotated[Hertz, Field(ge=5, le=20)] = 10.0
    """The controller stops the arm when targets come less often."""
    upper_registers: bool = False
    connect_timeout: Annotated[Seconds, Field(gt=0, le=120)] = 15.0

    @model_validator(mode="after")
    def _has_ranges(self) -> Self:
        if not np.less(self.joints_min, self.joints_max).all():
            raise ValueError("joints_min must be below joints_max for each joint")
        return self

    def arm(self) -> Arm:
        return Arm(_moved(np.eye(4), self.base_position, self.base_rotation), self.tool_length)

    def grasp(self, usual: np.ndarray) -> np.ndarray:
        """`X_tool_hanger` (4, 4), which is the `usual` one but for what the cell file gives."""
        return _moved(usual, self.hanger_position, self.hanger_rotation)

    def open(self, name: str, clock: Clock, calibration: Mapping[str, Any]) -> Ur5e:
        return Ur5e(name, self, clock)


class Ur5e(Actuator[Ur5eSection]):
    """Its channels are `position` [rad] and `force` [N], which is on the tool, in the world."""

    streams, finger_reach = True, ur5e.FINGERS_RADIUS

    def __init__(self, name: str, section: Ur5eSection, clock: Clock) -> None:
        super().__init__(name, section, clock)
        self.lower = np.maximum(section.joints_min, -ur5e.JOINT_LIMITS)
        self.upper = np.minimum(section.joints_max, ur5e.JOINT_LIMITS)
        self.speed_limit = np.full(6, ur5e.SPEED_LIMIT)
        self._arm = section.arm()
        self._reader: Remote | None = None
        self._controller: Remote | None = None
        self._job: Job | None = None

    def connect(self) -> None:
        self._robot_time = math.nan
        self._reader = Remote(f"{_CLIENTS}:Reader", self.section.address)
        self._take(self._start(self._reader, "state"))
        self._epoch = self.clock.now() - self._robot_time
        self._job = self.clock.every(SERVO_PERIOD, self._poll)

    def close(self) -> None:
        if self._job is not None:
            self._job.cancel()
        if self._controller is not None:
            self.stop()
            with suppress(*_CLIENT_ERRORS):
                self._controller.result(timeout=1.0)
        for client in filter(None, (self._controller, self._reader)):
            client.close()
        self._reader = self._controller = self._job = None

    def enable(self) -> None:
        self.check()
        if self._controller is None:
            section = self.section
            self._controller = Remote(
                f"{_CLIENTS}:Controller", section.address, section.upper_registers
            )
        if not self._start(self._controller, "start", self.section.watchdog):
            self.fail("the control script does not run. Power the arm on and release its brakes.")
        self.check()

    def send(self, targets: np.ndarray) -> None:
        if self._controller is None or not np.isfinite(targets).all():
            raise Fault(f"{self.name}: it must be enabled and sent finite joints, not {targets}.")
        command = (targets.tolist(), SERVO_PERIOD, self.section.lookahead, self.section.gain)
        try:
            if not self._controller.call("servo", *command, timeout=self.clock.patience(0.08)):
                self.fail("the control script was stopped, by the watchdog or at the pendant.")
        except _CLIENT_ERRORS as error:
            self.fail(f"ur_rtde took no target: {error}. Check the network.")
        self.check()

    def stop(self) -> None:
        if self._controller is not None:
            with suppress(OSError):
                self._controller.post("stop")  # Not waited for, as other arms are to stop too.

    def outline(self, joints: np.ndarray) -> np.ndarray:
        return self._arm.capsules_on_column(joints)

    def _start(self, client: Remote, method: str, *args: Any) -> Any:
        try:
            return client.call(method, *args, timeout=self.section.connect_timeout)
        except InputError:
            raise
        except _CLIENT_ERRORS as error:
            advice = [text for sign, text in _ADVICE.items() if sign in str(error).lower()]
            self.fail(
                f"cannot use the robot at {self.section.address} ({' '.join(str(error).split())}). "
                + (advice[0] if advice else "Check its power, the cable and the address.")
            )
            raise Fault(self.fault) from error

    def _poll(self) -> None:
        link_was_up = self.clock.now() - self.stamp < 1.5 * SERVO_PERIOD
        if self.fault is None and not self._ask() and link_was_up:
            self.clock.await_delivery(self.name, self._ask)

    def _ask(self) -> bool:
        """Whether the sample is now of this very moment."""
        assert self._reader is not None
        with suppress(*_CLIENT_ERRORS):  # Unless the next try succeeds, the sample goes stale.
            self._take(self._reader.call("state", timeout=self.clock.patience(0.08)))
        return self._robot_time + self._epoch > self.clock.now() - SAME_TIME

    def _take(self, state: tuple[float, list[float], list[float], int]) -> None:
        robot_time, joints, wrench, bits = state
        if robot_time == self._robot_time:
            return
        self._robot_time = robot_time
        force = self._arm.X_world_base[:3, :3] @ wrench[:3]
        self.publish({"position": np.array(joints), "force": force})
        for mask, message in _STOPS.items():
            if bits & mask:
                self.fail(message)


def _moved(
    pose: np.ndarray, position: tuple[float, ...] | None, angles: tuple[float, ...] | None
) -> np.ndarray:
    pose = pose.copy()
    if position is not None:
        pose[:3, 3] = position
    if angles is not None:
        pose[:3, :3] = Rotation.from_euler("xyz", angles).as_matrix()
    return pose
