"""Intel RealSense cameras, through pyrealsense2."""

from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from assets.extras import import_extra
from real.device import Channels, Fault
from real.drivers.camera import CameraSection
from real.drivers.stream import Lens, Stream
from real.settings import Link

_UNPAIRED = 60
"""So many frames of one stream are skipped while the other has not begun."""


class RealSenseSection(CameraSection):
    serial: Link
    depth: bool = True

    def stream(self) -> Stream:
        rs = import_realsense()
        found = {each.get_info(rs.camera_info.serial_number): each for each in rs.context().devices}
        if self.serial not in found:
            raise Fault(
                f"no RealSense has the serial {self.serial}, among {list(found)}. Use a USB 3 "
                "port, and install librealsense's udev rules."
            )
        return RealSenseStream(found[self.serial], self)


def import_realsense() -> ModuleType:
    try:
        return import_extra("pyrealsense2", "realsense")
    except ImportError as error:
        raise Fault(f"pyrealsense2 does not load ({error}). Install libusb-1.0-0.") from error


class RealSenseStream:
    """It opens the sensors itself, as a pipeline does not find librealsense's software device."""

    def __init__(self, device: Any, section: RealSenseSection) -> None:
        rs = import_realsense()
        wanted = {rs.stream.color: rs.format.rgb8}
        if section.depth:
            wanted[rs.stream.depth] = rs.format.z16
        chosen = {kind: _choose(device, kind, form, section) for kind, form in wanted.items()}
        colour = chosen[rs.stream.color][1]
        lens = colour.get_intrinsics()
        self.lens: Lens | None = Lens((lens.fx, lens.fy, lens.ppx, lens.ppy), tuple(lens.coeffs))
        self._syncer, self._sensors, self._depth, self._align = rs.syncer(), [], section.depth, None
        if section.depth and not _coincide(chosen[rs.stream.depth][1], colour):
            self._align = rs.align(rs.stream.color)
        try:
            for index, sensor in enumerate(device.sensors):  # A D405 has one for both streams.
                if profiles := [profile for at, profile in chosen.values() if at == index]:
                    sensor.open(profiles)
                    self._sensors.append(sensor)
                    sensor.start(self._syncer)
        except RuntimeError as error:
            self.close()
            raise Fault(
                f"it does not start ({error}). Close other programs that use it."
            ) from error

    def capture(self, timeout: float) -> Channels | None:
        for _ in range(_UNPAIRED):
            arrived, frames = self._syncer.try_wait_for_frames(round(1000 * timeout))
            if not arrived or frames.size() == 1 + self._depth:
                break
        if not arrived or frames.size() < 1 + self._depth:
            return None
        if self._align is not None:
            frames = self._align.process(frames)
        channels = {"colour": np.array(frames.get_color_frame().get_data())}
        if self._depth:
            depth = frames.get_depth_frame()  # A D405 counts in 0.1 mm, and a D435 in 1 mm.
            channels["depth"] = np.asarray(depth.get_data()) * np.float32(depth.get_units())
        return channels

    def close(self) -> None:
        for sensor in self._sensors:
            for step in (sensor.stop, sensor.close):
                with suppress(RuntimeError):
                    step()


def _choose(device: Any, kind: Any, form: Any, section: RealSenseSection) -> tuple[int, Any]:
    """The index of the sensor that has the stream, and its profile."""
    modes = {}
    for index, sensor in enumerate(device.sensors):
        for profile in sensor.profiles:
            if (profile.stream_type(), profile.format()) == (kind, form):
                video = profile.as_video_stream_profile()
                modes[video.width(), video.height(), video.fps()] = index, video
    if (mode := (*section.size, round(section.rate))) not in modes:
        offered = ", ".join("{}x{} at {} Hz".format(*each) for each in sorted(modes))
        raise Fault(
            f"it has no {kind.name} stream of that `size` and `rate`, only: {offered}. "
            "A USB 2 port or cable allows fewer."
        )
    return modes[mode]


def _coincide(first: Any, second: Any) -> bool:
    """Whether two streams see through one lens. Aligning those would only thicken edges."""
    lenses = [each.get_intrinsics() for each in (first, second)]
    values = [(lens.fx, lens.fy, lens.ppx, lens.ppy, *lens.coeffs) for lens in lenses]
    between = first.get_extrinsics_to(second)
    unmoved = not any(between.translation) and between.rotation == np.eye(3).ravel().tolist()
    return values[0] == values[1] and unmoved
