"""The rectified left picture of a ZED camera, through the Python API of Stereolabs' SDK."""

import importlib
from typing import Any, Literal

import numpy as np
from pydantic import Field

from real.device import Channels, Fault
from real.drivers.camera import CameraSection
from real.drivers.stream import Lens, Stream
from real.settings import Link

RESOLUTIONS = {
    (672, 376): "VGA",
    (1280, 720): "HD720",
    (1920, 1080): "HD1080",
    (2208, 1242): "HD2K",
}


class ZedSection(CameraSection):
    serial: Link = Field(pattern=r"^\d+$")
    depth: bool = False
    depth_mode: Literal["NEURAL", "NEURAL_PLUS", "ULTRA", "QUALITY", "PERFORMANCE"] = "NEURAL"

    def stream(self) -> Stream:
        if self.size not in RESOLUTIONS:
            raise Fault(f"a ZED has no `size` {self.size}. Choose from: {list(RESOLUTIONS)}.")
        return ZedStream(import_zed(), self, RESOLUTIONS[self.size])


def import_zed() -> Any:
    try:
        return importlib.import_module("pyzed.sl")
    except ImportError as error:
        cause = f"the ZED SDK's Python API does not load ({error})."
        if error.name == "pyzed.sl":
            cause = "the pyzed that is installed is PyPI's, which is not Stereolabs'. Uninstall it."
        raise Fault(
            f"{cause} Install the ZED SDK, and run `python /usr/local/zed/get_python_api.py`."
        ) from error


class ZedStream:
    def __init__(self, sl: Any, section: ZedSection, resolution: str) -> None:
        settings = sl.InitParameters()
        settings.set_from_serial_number(int(section.serial))
        settings.camera_resolution = getattr(sl.RESOLUTION, resolution)
        settings.camera_fps = round(section.rate)
        settings.depth_mode = getattr(
            sl.DEPTH_MODE, section.depth_mode if section.depth else "NONE"
        )
        settings.coordinate_units = sl.UNIT.METER  # The default is millimetres.
        self._sl, self._camera, self._depth, self._image = sl, sl.Camera(), section.depth, sl.Mat()
        if (status := self._camera.open(settings)) != sl.ERROR_CODE.SUCCESS:
            raise Fault(
                f"the ZED {section.serial} does not open ({status}). Check `serial`, use a USB 3 "
                "port, and close other programs that use it."
            )
        configuration = self._camera.get_camera_information().camera_configuration
        left = configuration.calibration_parameters.left_cam
        self.lens: Lens | None = Lens((left.fx, left.fy, left.cx, left.cy))

    def capture(self, timeout: float) -> Channels | None:
        """The SDK has its own time limit."""
        sl = self._sl
        if self._camera.grab(sl.RuntimeParameters()) != sl.ERROR_CODE.SUCCESS:
            return None
        self._camera.retrieve_image(self._image, sl.VIEW.LEFT)
        channels = {"colour": self._image.get_data()[..., 2::-1].copy()}  # It is BGRA.
        if self._depth:
            measure = sl.Mat()
            self._camera.retrieve_measure(measure, sl.MEASURE.DEPTH)
            channels["depth"] = np.nan_to_num(measure.get_data(), posinf=0.0, neginf=0.0)
        return channels

    def close(self) -> None:
        self._camera.close()
