"""ur_rtde's two clients, each of which is run in a process of its own.

Their constructors hold the interpreter and can wait for ever, and a command can block for minutes
or reconnect by itself. Only a process can be given a deadline.
"""

import time
from collections.abc import Callable

from assets.extras import import_extra

_OUTPUTS = ["timestamp", "actual_q", "actual_TCP_force", "safety_status_bits"]
_FREQUENCY = 125.0  # [Hz]
_DECELERATION = 10.0  # [m/s^2]


class Reader:
    """It only listens, so it disturbs no other client of the robot."""

    def __init__(self, address: str) -> None:
        client = import_extra("rtde_receive", "robot").RTDEReceiveInterface
        self._client = client(address, _FREQUENCY, _OUTPUTS)

    def state(self) -> tuple[float, list[float], list[float], int]:
        """The controller's time [s], joints [rad], wrench on the tool and safety bits.

        After the link has dropped the client still gives these. Only the time tells.
        """
        client = self._client
        stamp = client.getTimestamp()
        return stamp, client.getActualQ(), client.getActualTCPForce(), client.getSafetyStatusBits()


class Controller:
    """Runs ur_rtde's script on the robot, and moves by servoJ alone."""

    def __init__(self, address: str, upper_registers: bool) -> None:
        client = import_extra("rtde_control", "robot").RTDEControlInterface
        flags = (
            int(client.FLAG_UPLOAD_SCRIPT)
            | int(client.FLAG_UPPER_RANGE_REGISTERS) * upper_registers
        )
        self._client = client(address, _FREQUENCY, flags)

    def start(self, watchdog: float) -> bool:
        """Whether the script runs, with a watchdog of that rate [Hz]."""
        if not self._client.isProgramRunning():
            self._client.reuploadScript()
            _wait_until(self._client.isProgramRunning)
        return self._client.setWatchdog(watchdog)

    def servo(self, joints: list[float], seconds: float, lookahead: float, gain: float) -> bool:
        # The script ignores the speed and the acceleration.
        return self._client.servoJ(joints, 0.0, 0.0, seconds, lookahead, gain)

    def stop(self) -> None:
        if self._client.isProgramRunning():
            self._client.servoStop(_DECELERATION)
            self._client.stopScript()


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 5.0
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.002)
