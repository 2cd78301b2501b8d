"""The instrumented hanger, which sends a byte for each infrared sensor over Bluetooth LE."""

import asyncio
import threading
from collections import deque
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from assets.extras import import_extra
from real.clock import SAME_TIME, Clock, Job
from real.device import Device, DeviceSection, Fault
from real.drivers.entries import Entry, parse_entry
from real.settings import Hertz, Link, Seconds, count
from sim.task.air_task import SENSORS, UNCOVERED

SMALLEST_RESPONSE = 30
"""A covered sensor differs from a bare one by at least so many counts."""

_AVERAGED = 10


def _is_permutation(order: tuple[int, ...]) -> tuple[int, ...]:
    if sorted(order) != list(range(len(SENSORS))):
        raise ValueError(f"give each of 0 to {len(SENSORS) - 1} once")
    return order


Order = Annotated[tuple[int, ...], AfterValidator(_is_permutation)]
Levels = Annotated[tuple[Annotated[float, Field(ge=0, le=255)], ...], count(len(SENSORS))]


class HangerSection(DeviceSection):
    EMULATOR = "real.emulators.hanger:HangerEmulator"

    address: Link
    """Its MAC address, or on macOS its UUID."""
    characteristic: str = Field(
        "0000c137-0000-1000-8000-00805f9b34fb",
        pattern=r"^(?i)([0-9a-f]{4}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$",
    )
    header: int = Field(0, ge=0)
    """How many bytes of a notification come before the sensors'."""
    rate: Annotated[Hertz, Field(ge=1, le=500)] = 50.0
    """How often it is expected to send."""
    max_age: Annotated[Seconds, Field(gt=0, le=5)] = 0.15
    timeout: Annotated[Seconds, Field(gt=0, le=120)] = 10.0
    """How long each step of connecting may take."""
    order: Order = tuple(range(len(SENSORS)))
    """Which byte is each of the task's sensors. A calibration replaces this and the next."""
    inverted: bool = True
    """Whether cloth raises a byte, which the task's reading then falls with."""
    covered: float | None = Field(None, ge=0, le=180)
    """The reading to which a calibrated sensor is scaled under cloth. Default: no scaling."""
    largest_drift: int = Field(25, ge=0, le=255)
    """A calibrated hanger is zeroed at the start, unless it is off by more counts than this. With
    0 it is left as calibrated."""

    def open(self, name: str, clock: Clock, calibration: Mapping[str, Any]) -> Hanger:
        known = parse_entry(HangerCalibration, calibration, name, "hanger") if calibration else None
        return Hanger(name, self, clock, known)

    def client(self) -> Any:
        return import_extra("bleak", "robot").BleakClient(self.address, timeout=self.timeout)


class HangerCalibration(Entry):
    order: Order
    bare: Levels
    covered: Levels
    """Both are the bytes as sent, for each of the task's sensors."""

    @model_validator(mode="after")
    def _responds(self) -> Self:
        if (abs(np.subtract(self.covered, self.bare)) < SMALLEST_RESPONSE).any():
            raise ValueError("a sensor hardly responds to cloth")
        return self


class Hanger(Device[HangerSection]):
    """`infrared` is as the task has it, and `bytes` are as they were sent, (4,) each.

    The link is judged by the age of the last sample alone, as bleak may never report its loss.
    """

    def __init__(
        self, name: str, section: HangerSection, clock: Clock, known: HangerCalibration | None
    ) -> None:
        super().__init__(name, section, clock)
        self._order, self._gain = list(section.order), np.full(4, -1.0 if section.inverted else 1.0)
        self._bare = 255.0 - UNCOVERED if section.inverted else UNCOVERED
        if known is not None:
            self._order, self._bare = list(known.order), np.array(known.bare)
            span = known.covered - self._bare
            level = section.covered
            self._gain = -np.sign(span) if level is None else (level - UNCOVERED) / span
        self._to_zero = known is not None and section.largest_drift > 0
        self._recent: deque[np.ndarray] = deque(maxlen=_AVERAGED)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._job: Job | None = None

    def connect(self) -> None:
        self._client, self._loop = self.section.client(), asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._recent.clear()
        self._run(self._client.connect(), "cannot connect. Switch it on, and check `address`")
        self._run(
            self._client.start_notify(self.section.characteristic, self._notified),
            "cannot subscribe. Check `characteristic`",
        )
        period = 1.0 / self.section.rate
        self._job = self.clock.every(period, self._await_sample)
        self._await_sample()
        deadline = self.clock.now() + self.section.timeout
        while len(self._recent) < (_AVERAGED if self._to_zero else 1) and self.fault is None:
            if self.clock.now() > deadline:
                self.fail("it is connected, but sends nothing. Check its battery.")
            self.clock.sleep(period)
        if self._to_zero and self.fault is None:
            self._zero()
        self.check()

    def close(self) -> None:
        if self._job is not None:
            self._job.cancel()
        if self._loop is not None:
            with suppress(Fault):
                self._run(self._client.disconnect(), "cannot disconnect")
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self._loop = None

    def _run(self, step: Coroutine[Any, Any, Any], advice: str) -> None:
        assert self._loop is not None
        limited = asyncio.wait_for(step, self.section.timeout)
        try:
            asyncio.run_coroutine_threadsafe(limited, self._loop).result()
        except (import_extra("bleak.exc", "robot").BleakError, OSError, EOFError) as error:
            raise Fault(f"{self.name}: {advice} ({error!r}).") from error

    def _await_sample(self) -> None:
        self.clock.await_delivery(
            self.name, lambda: self.fault is not None or self.clock.now() - self.stamp < SAME_TIME
        )

    def _notified(self, _: object, payload: bytearray) -> None:
        if len(payload) != (expected := self.section.header + len(SENSORS)):
            self.fail(
                f"it sends {len(payload)} bytes, not {expected}. Check `characteristic` and "
                "`header`, and that it has the hanger's firmware."
            )
            return
        self._recent.append(sent := np.array(payload[self.section.header :], float))
        self._publish_bytes(sent)

    def _publish_bytes(self, sent: np.ndarray) -> None:
        readings = UNCOVERED + (sent[self._order] - self._bare) * self._gain
        self.publish({"infrared": readings.round().clip(0, 255).astype(np.float32), "bytes": sent})

    def _zero(self) -> None:
        """Only once: after a fault, the hanger may be inside a shirt."""
        bare = np.mean(self._recent.copy(), axis=0)[self._order]
        for sensor in np.flatnonzero(abs(bare - self._bare) > self.section.largest_drift):
            raise Fault(
                f"{self.name}: {SENSORS[sensor]} reads {bare[sensor]:.0f}, and bare it was "
                f"{self._bare[sensor]:.0f}. Uncover it, or run `python -m real.calibrate hanger`."
            )
        self._bare, self._to_zero = bare, False
        self._publish_bytes(self._recent[-1])
