"""Sections whose drivers get an emulator's pictures through their own library, or its stand-in."""

import logging
from collections.abc import Mapping
from typing import Any

from assets.errors import InputError
from real.clock import Clock, Job, LockstepClock
from real.device import SERVO_PERIOD, Channels
from real.drivers.camera import CameraDevice, CameraSection
from real.drivers.realsense import RealSenseSection, import_realsense
from real.drivers.stream import Lens, Stream
from real.drivers.usb_camera import UsbCameraSection, UsbStream
from real.drivers.zed import ZedSection, ZedStream
from real.emulators.camera_feed import Feed
from real.emulators.camera_libraries import FedCapture, SoftwareRealSense, zed_stand_in

_PATIENCE = 2.0  # [s]


class FedSection(CameraSection):
    address: tuple[str, int]
    lens: Lens

    def open(self, name: str, clock: Clock, calibration: Mapping[str, Any]) -> CameraDevice:
        kind = OnDemandCamera if isinstance(clock, LockstepClock) else FedCamera
        return kind(name, self, clock, calibration)

    def stream(self) -> FedStream:
        feed = Feed(self.address, _PATIENCE)
        return FedStream(feed, self.through_library(feed))

    def through_library(self, feed: Feed) -> Stream:
        """OpenCV's way, for a camera whose own library cannot be had."""
        return UsbStream(FedCapture(feed), UsbCameraSection(kind="", path="-", size=self.size))


class FedUsbCamera(FedSection, UsbCameraSection):
    pass


class FedZed(FedSection, ZedSection):
    def through_library(self, feed: Feed) -> Stream:
        return ZedStream(zed_stand_in(feed, self.lens), self, "HD720")


class FedRealSense(FedSection, RealSenseSection):
    def through_library(self, feed: Feed) -> Stream:
        try:
            import_realsense()
        except InputError:
            note = "The emulated RealSense goes on without librealsense, which it does not need."
            logging.getLogger(__name__).warning(note)
            return super().through_library(feed)
        return SoftwareRealSense(feed, self, self.lens)


def emulated_section(
    section: CameraSection, address: tuple[str, int], size: tuple[int, int], lens: Lens
) -> CameraSection:
    link = "path" if isinstance(section, UsbCameraSection) else "serial"
    fed = next(each for each in FedSection.__subclasses__() if issubclass(each, type(section)))
    changes: dict[str, Any] = {"address": address, "size": size, "lens": lens, "crop": None}
    changes[link] = str(-address[1])
    return fed.model_construct(**dict(section) | changes)


class FedStream:
    """Adds what the library does not carry, such as the true labels."""

    def __init__(self, feed: Feed, stream: Stream) -> None:
        self.feed, self._stream, self.lens = feed, stream, stream.lens

    def capture(self, timeout: float) -> Channels | None:
        frame = self._stream.capture(timeout)
        return None if frame is None else self.feed.last | frame

    def close(self) -> None:
        self._stream.close()
        self.feed.close()


class FedCamera(CameraDevice):
    """In real time it captures beside the control loop, as a real one does."""

    def _open_stream(self) -> Stream:
        return self.section.stream()

    def _start_polling(self) -> Job:
        return self.clock.every(1.0 / self.section.rate, lambda: self._poll(self.section.max_age))


class OnDemandCamera(FedCamera):
    """Drawing is slow, so between reads it only learns that frames would have come."""

    _stream: FedStream | None

    def uncropped(self) -> Channels:
        self.check()
        if not self._poll(self.section.max_age):
            self.fail("no frame has come. Check its power and its link.")
        return super().uncropped()

    def _start_polling(self) -> Job:
        return self.clock.every(2 * SERVO_PERIOD, self._beat)  # It adds no steps to the emulators.

    def _beat(self) -> None:
        if self._stream is not None and self._stream.feed.is_alive():
            self.stamp = self.clock.now()
