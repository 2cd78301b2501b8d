"""The hanger's firmware, and a backend for bleak whose radio is a loopback socket."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from assets.extras import import_extra
from real.clock import SAME_TIME, next_multiple
from real.drivers.hanger import HangerCalibration, HangerSection
from real.emulators.emulator import Emulator
from real.emulators.wire import Line, Wire
from real.emulators.world import StillWorld
from sim.task.air_task import UNCOVERED

bleak = import_extra("bleak", "robot")

from bleak.backends.characteristic import BleakGATTCharacteristic  # noqa: E402
from bleak.backends.client import BaseBleakClient  # noqa: E402
from bleak.backends.service import BleakGATTService, BleakGATTServiceCollection  # noqa: E402
from bleak.uuids import normalize_uuid_str  # noqa: E402

_WIRING = (2, 0, 3, 1)
"""Which byte each of the task's sensors is soldered to."""
_DISCOVER, _SUBSCRIBE = b"d", b"s"


class HangerEmulator(Emulator[HangerSection]):
    """Each message is a byte with its length, and then its content."""

    def __init__(self, name: str, section: HangerSection, world: StillWorld, wire: Wire) -> None:
        super().__init__(name, section, world, wire)
        self._address = wire.listen(self._handle)
        self._subscriber: Line | None = None
        self._due, self._header = 0.0, bytes(section.header)

    def rewired(self) -> HangerSection:
        address = "{}:{}".format(*self._address)
        # The simulator draws each episode's own drift, which zeroing at the start would add to.
        changes: dict[str, Any] = {"address": address, "largest_drift": 0, "covered": None}
        return EmulatedHangerSection.model_construct(**dict(self.section) | changes)

    def calibration(self) -> dict[str, Any]:
        bare = tuple(255.0 - UNCOVERED)
        return HangerCalibration(order=_WIRING, bare=bare, covered=(220.0,) * 4).model_dump()

    def change_header(self, length: int) -> None:
        self._header = bytes(length)

    def publish(self) -> None:
        if self._subscriber is not None and self.world.time > self._due - SAME_TIME:
            self._due = next_multiple(1.0 / self.section.rate, self.world.time)
            sent = np.zeros(4, np.uint8)
            sent[list(_WIRING)] = 255 - np.rint(self.world.sense(self.name, "infrared", UNCOVERED))
            _send(self._subscriber, self._header + sent.tobytes())

    def _handle(self, line: Line) -> None:
        if _DISCOVER in line.received:
            _send(line, normalize_uuid_str(self.section.characteristic).encode())
        if _SUBSCRIBE in line.received:
            self._subscriber, self._due = line, self.world.time
            self.publish()
        line.received.clear()


def _send(line: Line, message: bytes) -> None:
    line.send(bytes([len(message)]) + message)


class EmulatedHangerSection(HangerSection):
    def client(self) -> Any:
        return bleak.BleakClient(self.address, timeout=self.timeout, backend=LoopbackBackend)


class LoopbackBackend(BaseBleakClient):
    """As in the worst reports about bleak, it never notices that the device has gone."""

    _writer: asyncio.StreamWriter | None = None
    _listener: asyncio.Task[None] | None = None

    @property
    def mtu_size(self) -> int:
        return 23

    @property
    def is_connected(self) -> bool:
        return self._writer is not None

    async def connect(self, pair: bool, **kwargs: Any) -> None:
        host, port = self.address.split(":")
        self._reader, self._writer = await asyncio.open_connection(host, int(port))
        self._writer.write(_DISCOVER)
        uuid = (await self._receive()).decode()
        service = BleakGATTService(None, 1, normalize_uuid_str("ecba"))
        self.services = BleakGATTServiceCollection()
        self.services.add_service(service)
        self.services.add_characteristic(
            BleakGATTCharacteristic(None, 2, uuid, ["notify"], lambda: 20, service)
        )

    async def disconnect(self) -> None:
        await self.stop_notify(None)
        if self._writer is not None:
            self._writer.close()
            self._writer = None

    async def start_notify(
        self, characteristic: Any, callback: Callable[[bytearray], None], **kwargs: Any
    ) -> None:
        assert self._writer is not None
        self._writer.write(_SUBSCRIBE)
        self._listener = asyncio.create_task(self._listen(callback))

    async def stop_notify(self, characteristic: Any) -> None:
        if self._listener is not None:
            self._listener.cancel()
            await asyncio.wait([self._listener])

    async def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise bleak.exc.BleakError("The hanger only notifies.")

    pair = unpair = read_gatt_char = write_gatt_char = _refuse
    read_gatt_descriptor = write_gatt_descriptor = _refuse

    async def _receive(self) -> bytes:
        return await self._reader.readexactly((await self._reader.readexactly(1))[0])

    async def _listen(self, callback: Callable[[bytearray], None]) -> None:
        with suppress(EOFError, OSError):
            while True:
                callback(bytearray(await self._receive()))
