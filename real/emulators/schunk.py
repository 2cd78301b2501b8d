"""A Schunk EGK 40 on a serial line."""

import struct
from collections import deque

from real.drivers import schunk
from real.drivers.modbus import READ, WRITE, framed
from real.drivers.schunk import CONTROL_LAYOUT, STATUS_LAYOUT, Control, SchunkSection, Status
from real.emulators.fingers import GripperEmulator
from real.emulators.wire import Line, Wire
from real.emulators.world import StillWorld

_LINK_TIMEOUT = 0.5
"""[s]. Our guess: the real one is not published."""
_ILLEGAL_ADDRESS = 2


class SchunkEmulator(GripperEmulator[SchunkSection]):
    """Like the real one, it starts fast-stopped, and a move that meets an object is an error."""

    def __init__(self, name: str, section: SchunkSection, world: StillWorld, wire: Wire) -> None:
        super().__init__(name, section, world, wire)
        self.error, self.garbled_replies = schunk.FAST_STOPPED, 0
        self.writes = deque[bytes](maxlen=8)
        self._status, self._word, self._heard = Status(0), Control(0), 0.0
        self._path = wire.terminal(self._receive)

    def rewired(self) -> SchunkSection:
        # A pseudo-terminal refuses parity.
        return self.section.model_copy(update={"port": self._path, "parity": "N"})

    def step(self, seconds: float) -> None:
        if self.world.time > self._heard + _LINK_TIMEOUT:
            self.break_down(schunk.LINK_LOST)
        super().step(seconds)

    def break_down(self, code: int) -> None:
        self.error, self.goal = self.error or code, None

    def _arrive(self, blocked: bool) -> None:
        if Control.GRIP in self._word:
            self._status = Status.SUCCESS | Status.GRIPPED if blocked else Status.NO_WORKPIECE
        elif blocked:
            self.break_down(schunk.BLOCKED)
        else:
            self._status = Status.SUCCESS | Status.REACHED

    def _receive(self, line: Line) -> None:
        received = line.received
        if len(received) < 8 or (received[1] == WRITE and len(received) < 9 + received[6]):
            return
        request = bytes(received)
        received.clear()
        if framed(request[:-2]) != request or request[0] != self.section.slave:
            return
        self._heard = self.world.time
        reply = framed(self._answer(request))
        if self.garbled_replies:
            self.garbled_replies, reply = self.garbled_replies - 1, reply[:3] + reply[:2:-1]
        line.send(reply)

    def _answer(self, request: bytes) -> bytes:
        slave, *asked = struct.unpack_from(">BBHH", request)
        if asked == [READ, schunk.STATUS_REGISTER, 8]:
            status = self._status | (Status.ERROR if self.error else Status.READY)
            position = round(self.section.mirrored(self.opening) * 1e6)
            return bytes([slave, READ, 16]) + STATUS_LAYOUT.pack(status, position, 0, self.error, 0)
        if asked == [WRITE, schunk.CONTROL_REGISTER, 8]:
            self.writes.append(request)
            word, position, speed, _ = CONTROL_LAYOUT.unpack_from(request, 7)
            if word != self._word:
                self._obey(Control(word), self.section.mirrored(position * 1e-6), speed * 1e-6)
            return request[:6]
        return bytes([slave, asked[0] | 0x80, _ILLEGAL_ADDRESS])

    def _obey(self, word: Control, opening: float, speed: float) -> None:
        self._word, holding = word, Status.GRIPPED in self._status
        if Control.RUN not in word:
            self.break_down(schunk.FAST_STOPPED)
        elif Control.ACKNOWLEDGE in word:
            self.error = 0
        elif self.error:
            return
        elif word & (Control.STOP | Control.RELEASE):
            self._status, self.goal = Status.SUCCESS, None
        elif holding or (Control.MOVE in word and not -1e-6 < opening < self.section.stroke + 1e-6):
            self._status |= Status.NOT_FEASIBLE
        elif Control.GRIP in word:
            closes = (Control.FROM_INSIDE in word) == self.section.zero_is_open
            self._status, self.speed = Status(0), self.section.speed
            self.goal = 0.0 if closes else self.section.stroke
        elif Control.MOVE in word:
            self._status, self.goal, self.speed = Status(0), opening, speed
