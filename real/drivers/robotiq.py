"""The Robotiq 2F-85 gripper, through the socket of its URCap on the arm's controller."""

import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar

from pydantic import Field

from real.clock import Clock
from real.drivers.gripper import Gripper, GripperSection
from real.settings import Link, Metres, MetresPerSecond

SLOWEST, FASTEST = 0.02, 0.15
"""The speeds [m/s] of the settings 0 and 255."""
ACTIVE = 3
"""`STA` once the activation is over."""

_ACTIVATION_TIME = 10.0  # [s]


class RobotiqSection(GripperSection):
    EMULATOR: ClassVar[str] = "real.emulators.robotiq:RobotiqEmulator"

    address: Link
    """That of the arm's controller."""
    port: Annotated[int, Field(ge=1, le=65535)] = 63352
    stroke: Annotated[Metres, Field(gt=0, le=0.085)] = 0.085
    speed: Annotated[MetresPerSecond, Field(ge=SLOWEST, le=FASTEST)] = FASTEST
    force_percent: Annotated[int, Field(ge=0, le=100)] = 20
    shut_count: Annotated[int, Field(ge=1, le=255)] = 230
    """What `POS` reads when the fingertips touch."""

    def open(self, name: str, clock: Clock, calibration: Mapping[str, Any]) -> Robotiq:
        return Robotiq(name, self, clock)


class Robotiq(Gripper[RobotiqSection]):
    _socket: socket.socket | None = None
    _request: int | None = None

    def _open(self) -> None:
        self._socket = socket.create_connection((self.section.address, self.section.port), 2.0)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _close(self) -> None:
        if self._socket is not None:
            self._socket.close()

    def _status(self) -> tuple[float, bool, str]:
        # OBJ describes the last move until PRE shows that the new one has begun.
        done = self._get("PRE") == self._request and self._get("OBJ") != 0
        opening = self.section.stroke * max(0.0, 1 - self._get("POS") / self.section.shut_count)
        code = self._get("FLT")
        return opening, done, f"it reports fault {code}; see its manual." if code else ""

    def _prepare(self) -> None:
        """The first activation after power-on opens and closes the fingers."""
        if self._get("STA") == ACTIVE and not self._get("FLT"):
            return
        self._set("ACT 0")
        self._set("ACT 1")
        deadline = self.clock.now() + _ACTIVATION_TIME
        while self._get("STA") != ACTIVE:
            if self.clock.now() > deadline:
                raise TimeoutError("it does not activate")
            self._sample()
            self.clock.sleep(0.05)

    def _command(self, opening: float) -> None:
        section = self.section
        shut = opening < 0.001  # Asking for more than it can reach makes it squeeze.
        self._request = 255 if shut else round(section.shut_count * (1 - opening / section.stroke))
        speed = round(255 * (section.speed - SLOWEST) / (FASTEST - SLOWEST))
        self._set(
            f"POS {self._request} SPE {speed} FOR {round(2.55 * section.force_percent)} GTO 1"
        )

    def _halt(self) -> None:
        self._set("GTO 0")

    def _advice(self) -> str:
        return f"Check that the Robotiq URCap runs at {self.section.address} and sees the gripper."

    def _get(self, variable: str) -> int:
        name, _, value = (reply := self._ask(f"GET {variable}")).partition(" ")
        if name != variable or not value.isdecimal():
            raise OSError(f"it answered GET {variable} with {reply!r}")
        return int(value)

    def _set(self, assignments: str) -> None:
        if (reply := self._ask(f"SET {assignments}")) != "ack":
            raise OSError(f"it answered SET {assignments} with {reply!r}")

    def _ask(self, request: str) -> str:
        assert self._socket is not None
        self._socket.setblocking(False)
        with suppress(BlockingIOError):
            self._socket.recv(4096)  # A late reply to an earlier request.
        self._socket.settimeout(self.clock.patience(0.05))
        self._socket.sendall(f"{request}\n".encode())
        return self._socket.recv(4096).decode(errors="replace").strip()
