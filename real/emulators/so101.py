"""Six STS3215 servos on a serial line, as an SO-101 follower or leader."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from assets.so101 import LOWER_LIMITS, RADIANS_PER_COUNT, UPPER_LIMITS
from real.drivers.so101 import (
    MODEL_NUMBER,
    SERVOS,
    SIGN,
    STATE,
    STATE_ADDRESS,
    So101ArmSection,
)
from real.drivers.so101_calibration import LAST_COUNT, JointScale, Motor, So101Calibration
from real.emulators.servo_chain import ServoChain
from real.emulators.wire import Wire
from real.emulators.world import StillWorld
from sim.task.peg_task import HOME

MIN_POSITION, MAX_POSITION, OFFSET, TORQUE, GOAL, LOCK = 9, 11, 31, 40, 42, 55
"""Addresses."""

_OFFSET_SIGN = 1 << 11
_OFFSETS = np.array([-1470, 380, 1120, -55, 860, -905])
_MIDDLES = np.array([2011, 2070, 1986, 2102, 2047, 2600])
_FACTORY = {0: 3, 1: 10, 7: 250, 18: 0x1C, 21: 32, 22: 32, 36: 80, LOCK: 1}
_FACTORY_WORDS = {3: MODEL_NUMBER, 16: 1000, 28: 500, 48: 1000}
_TURN = LAST_COUNT + 1


class So101Emulator(ServoChain[So101ArmSection]):
    """It starts calibrated and without torque, and with every goal at 0."""

    WORD = 1

    def __init__(self, name: str, section: So101ArmSection, world: StillWorld, wire: Wire) -> None:
        super().__init__(name, section, world, wire)
        reach = np.maximum(-LOWER_LIMITS, UPPER_LIMITS)
        reach[5] = (UPPER_LIMITS - LOWER_LIMITS)[5] / 2
        reach = np.ceil(reach / RADIANS_PER_COUNT).astype(int)
        motors = {}
        for (servo, joint), offset, low, high in zip(
            SERVOS.items(), _OFFSETS, _MIDDLES - reach, _MIDDLES + reach, strict=True
        ):
            motors[joint] = Motor(
                id=servo, drive_mode=0, homing_offset=offset, range_min=low, range_max=high
            )
            words = {OFFSET: abs(offset) | _OFFSET_SIGN * (offset < 0), **_FACTORY_WORDS}
            for address, word in (words | {MIN_POSITION: low, MAX_POSITION: high}).items():
                self.write(servo, address, int(word).to_bytes(2, "little"))
            for address, byte in (_FACTORY | {5: servo}).items():
                self.tables[servo][address] = byte
        self._calibration = So101Calibration(motors=motors)
        self._scale = JointScale(self._calibration, section.zero_offsets)
        self._turns, self._heat = np.zeros((2, 6), int)

    def servos(self) -> Iterable[int]:
        return SERVOS

    def rewired(self) -> So101ArmSection:
        return super().rewired().model_copy(update={"lerobot_id": None, "lerobot_file": None})

    def calibration(self) -> dict[str, Any]:
        return self._calibration.model_dump()

    def overheat(self, servo: int = 2) -> None:
        self._heat[servo - 1] = 75

    def wind(self, servo: int, turns: int) -> None:
        """Make a servo count whole turns, as it does when it is moved past its encoder's zero."""
        self._turns[servo - 1] = turns

    def step(self, seconds: float) -> None:
        driven = self._column(TORQUE, 1) > 0
        if self.section.MOVES and driven.any():
            goals = self._column(GOAL).clip(self._column(MIN_POSITION), self._column(MAX_POSITION))
            targets = self._scale.angles((goals + self._shifts()) % _TURN)
            self.world.drive(self.name, np.where(driven, targets, self._position()))

    def refresh(self) -> None:
        counts = (self._scale.counts(self._position()) - self._shifts()) % _TURN
        counts += _TURN * self._turns
        current = np.rint(self.world.sense(self.name, "current", np.zeros(6))).astype(int)
        temperature = self.world.sense(self.name, "temperature", 30)
        state = np.zeros(6, STATE)
        state["position"] = abs(counts) | SIGN * (counts < 0)
        state["current"] = abs(current) | SIGN * (current < 0)
        state["temperature"], state["voltage"] = np.maximum(np.rint(temperature), self._heat), 121
        for servo, data in zip(SERVOS, state.view(np.uint8).reshape(6, -1), strict=True):
            self.write(servo, STATE_ADDRESS, data.tobytes())

    def write(self, servo: int, address: int, data: bytes) -> None:
        """At its worst: a locked EEPROM ignores it, and a goal alone switches the torque on."""
        if address >= TORQUE or not self.tables[servo][LOCK]:
            super().write(servo, address, data)
        if address == GOAL:
            self.tables[servo][TORQUE] = 1

    def packets(self, received: bytearray) -> Iterator[tuple[int, int, bytes]]:
        while (start := received.find(b"\xff\xff")) >= 0 and len(received) >= start + 4:
            if len(received) < (end := start + 4 + received[start + 3]):
                return
            packet = bytes(received[start + 2 : end])
            del received[:end]
            if sum(packet) & 0xFF == 0xFF:
                yield packet[0], packet[2], packet[3:-1]

    def reply(self, servo: int, data: bytes) -> bytes:
        body = bytes([servo, len(data) + 2, self.errors[servo], *data])
        return b"\xff\xff" + body + bytes([~sum(body) & 0xFF])

    def _position(self) -> np.ndarray:
        return self.world.sense(self.name, "position", HOME)

    def _column(self, address: int, size: int = 2) -> np.ndarray:
        return np.array([self.register(servo, address, size) for servo in SERVOS])

    def _shifts(self) -> np.ndarray:
        """How far the offsets that the servos keep have been changed [counts]."""
        words = self._column(OFFSET)
        return np.where(words & _OFFSET_SIGN, _OFFSET_SIGN - words, words) - _OFFSETS
