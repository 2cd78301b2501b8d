"""Seven Dynamixel servos on a serial line, speaking protocol 2.0, as a Gello."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from real.drivers.gello import POSITION_ADDRESS, RADIANS_PER_COUNT, GelloCalibration, GelloSection
from real.emulators.servo_chain import ServoChain
from sim.task.air_task import HOME

_HEADER, _STUFFED, _STATUS = b"\xff\xff\xfd\x00", b"\xff\xff\xfd\xfd", 0x55
# Those of the unit of the authors of the instrumented hanger.
_UNIT = GelloCalibration(
    offsets=tuple(np.array([40, 16, 25, 40, 15, 7]) * np.pi / 16),
    released=np.radians(194),
    squeezed=np.radians(152),
)


def _crc_of_byte(value: int) -> int:
    value <<= 8
    for _ in range(8):
        value = (value << 1 ^ 0x8005 * (value >> 15)) & 0xFFFF
    return value


_CRC_TABLE = [_crc_of_byte(value) for value in range(256)]


def _crc(data: bytes) -> bytes:
    value = 0
    for byte in data:
        value = (value << 8 ^ _CRC_TABLE[value >> 8 ^ byte]) & 0xFFFF
    return value.to_bytes(2, "little")


class GelloEmulator(ServoChain[GelloSection]):
    """It is wherever the world has its `position`, and forgets whole turns, as after power-up."""

    WORD = 2
    _turns: np.ndarray | None = None

    def servos(self) -> Iterable[int]:
        return self.section.ids

    def calibration(self) -> dict[str, Any]:
        return _UNIT.model_dump()

    def refresh(self) -> None:
        position = self.world.sense(self.name, "position", HOME)
        share = position[6] / self.section.opening if len(position) > 6 else 0.0
        pull = share if self.section.squeeze_to == "open" else 1.0 - share
        trigger = _UNIT.released + pull * (_UNIT.squeezed - _UNIT.released)
        angles = np.append(position[:6] * self.section.signs + _UNIT.offsets, trigger)
        if self._turns is None:
            self._turns = angles // (2 * np.pi)
        counts = np.rint((angles - 2 * np.pi * self._turns) / RADIANS_PER_COUNT).astype("<i4")
        for servo, value in zip(self.section.ids, counts, strict=True):
            self.write(servo, POSITION_ADDRESS, value.tobytes())

    def packets(self, received: bytearray) -> Iterator[tuple[int, int, bytes]]:
        while (start := received.find(_HEADER)) >= 0 and len(received) >= start + 7:
            end = start + 7 + int.from_bytes(received[start + 5 : start + 7], "little")
            if len(received) < end:
                return
            packet = bytes(received[start:end])
            del received[:end]
            if _crc(packet[:-2]) == packet[-2:]:
                yield packet[4], packet[7], packet[8:-2].replace(_STUFFED, _HEADER[:3])

    def reply(self, servo: int, data: bytes) -> bytes:
        body = bytes([_STATUS, self.errors[servo], *data]).replace(_HEADER[:3], _STUFFED)
        packet = _HEADER + bytes([servo]) + (len(body) + 2).to_bytes(2, "little") + body
        return packet + _crc(packet)
