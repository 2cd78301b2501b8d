"""Puts a feed behind each camera's library.

librealsense has a software device for that. Neither the ZED SDK nor OpenCV has, so those two are
stand-ins for the calls that our drivers make.
"""

from dataclasses import dataclass
from enum import Enum
from types import SimpleNamespace
from typing import Any

import numpy as np

from real.device import Channels
from real.drivers.realsense import RealSenseSection, RealSenseStream, import_realsense
from real.drivers.stream import Lens
from real.drivers.zed import RESOLUTIONS
from real.emulators.camera_feed import Feed

D405_DEPTH_UNIT = 1e-4


class SoftwareRealSense(RealSenseStream):
    """Depth is seen from `baseline` [m] to the right of colour, and counted in `unit` [m]."""

    def __init__(
        self,
        feed: Feed,
        section: RealSenseSection,
        lens: Lens,
        unit: float = D405_DEPTH_UNIT,
        baseline: float = 0.0,
    ) -> None:
        self._rs = rs = import_realsense()
        self._feed, self._unit, self._period, self._number = feed, unit, 1000 / section.rate, 0
        self._device, self._sources = rs.software_device(), {}
        intrinsics = rs.intrinsics()
        intrinsics.width, intrinsics.height = section.size
        intrinsics.fx, intrinsics.fy, intrinsics.ppx, intrinsics.ppy = lens.intrinsics
        streams = {"depth": (rs.stream.depth, rs.format.z16, 2)}
        streams["colour"] = rs.stream.color, rs.format.rgb8, 3
        for number, (name, layout) in enumerate(streams.items()):
            stream, sensor = rs.video_stream(), self._device.add_sensor(name)
            stream.type, stream.fmt, stream.bpp = layout
            stream.width, stream.height = section.size
            stream.uid, stream.fps, stream.intrinsics = number, round(section.rate), intrinsics
            self._sources[name] = sensor, sensor.add_video_stream(stream)
        self._sources["depth"][0].add_read_only_option(rs.option.depth_units, unit)
        between = rs.extrinsics()
        between.rotation, between.translation = np.eye(3).ravel().tolist(), [baseline, 0.0, 0.0]
        self._sources["depth"][1].register_extrinsics_to(self._sources["colour"][1], between)
        super().__init__(self._device, section)

    def capture(self, timeout: float) -> Channels | None:
        if not self._feed.fetch():
            return None
        images = {"colour": self._feed.last["colour"]}
        if self._depth:
            counts = np.rint(self._feed.last["depth"] / self._unit)
            images["depth"] = np.where(counts < 2**16, counts, 0).astype(np.uint16)
        # librealsense pairs the streams from their second frames on.
        for _ in range(2 if self._number == 0 and self._depth else 1):
            self._number += 1
            for name, image in images.items():
                self._push(name, np.ascontiguousarray(image))
        return super().capture(timeout)

    def _push(self, name: str, image: np.ndarray) -> None:
        frame, (sensor, profile) = self._rs.software_video_frame(), self._sources[name]
        frame.profile = profile.as_video_stream_profile()
        frame.stride, frame.bpp = image.strides[:2]
        frame.frame_number, frame.timestamp = self._number, self._number * self._period
        frame.domain, frame.depth_units = self._rs.timestamp_domain.hardware_clock, self._unit
        frame.pixels = image
        sensor.on_video_frame(frame)


@dataclass
class FedCapture:
    """Stands in for `cv2.VideoCapture`. Like some cameras, it ignores what it is set to."""

    feed: Feed

    def isOpened(self) -> bool:
        return self.feed.is_alive()

    def set(self, setting: int, value: float) -> bool:
        return False

    def read(self) -> tuple[bool, np.ndarray | None]:
        return (True, self.feed.last["colour"][..., ::-1]) if self.feed.fetch() else (False, None)

    def release(self) -> None:
        self.feed.close()


def zed_stand_in(feed: Feed, lens: Lens) -> Any:
    """Stands in for `pyzed.sl`: BGRA, and depth in millimetres unless metres were asked for."""
    status = Enum("status", ["SUCCESS", "CAMERA_NOT_DETECTED"])
    fx, fy, cx, cy = lens.intrinsics
    lenses = SimpleNamespace(left_cam=SimpleNamespace(fx=fx, fy=fy, cx=cx, cy=cy))

    class InitParameters:
        coordinate_units = 1e-3

        def set_from_serial_number(self, serial: int) -> None:
            self.serial = serial

    class Mat:
        data: np.ndarray

        def get_data(self) -> np.ndarray:
            return self.data

    class Camera:
        close = staticmethod(feed.close)

        def open(self, settings: InitParameters) -> Enum:
            self.unit = settings.coordinate_units
            return status.SUCCESS if feed.is_alive() else status.CAMERA_NOT_DETECTED

        def get_camera_information(self) -> Any:
            configuration = SimpleNamespace(calibration_parameters=lenses)
            return SimpleNamespace(camera_configuration=configuration)

        def grab(self, settings: object) -> Enum:
            return status.SUCCESS if feed.fetch() else status.CAMERA_NOT_DETECTED

        def retrieve_image(self, image: Mat, view: Enum) -> None:
            colour = feed.last["colour"]
            image.data = np.dstack([colour[..., ::-1], np.full_like(colour[..., 0], 255)])

        def retrieve_measure(self, image: Mat, measure: Enum) -> None:
            depth = feed.last["depth"].astype(np.float32)
            image.data = np.where(depth > 0, depth / self.unit, np.nan)

    return SimpleNamespace(
        Camera=Camera,
        InitParameters=InitParameters,
        RuntimeParameters=object,
        Mat=Mat,
        ERROR_CODE=status,
        UNIT=SimpleNamespace(METER=1.0),
        VIEW=Enum("VIEW", ["LEFT"]),
        MEASURE=Enum("MEASURE", ["DEPTH"]),
        RESOLUTION=Enum("RESOLUTION", list(RESOLUTIONS.values())),
        DEPTH_MODE=Enum("MODE", "NONE NEURAL NEURAL_PLUS ULTRA QUALITY PERFORMANCE"),
    )
