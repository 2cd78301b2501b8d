"""Plain USB cameras, through OpenCV."""

from typing import Any

from pydantic import Field

from assets.extras import import_extra
from real.device import Channels, Fault
from real.drivers.camera import CameraSection
from real.drivers.stream import Lens, Stream
from real.settings import Link


class UsbCameraSection(CameraSection):
    path: Link
    """Best a path under /dev/v4l/by-id; or an index, such as "0"."""
    pixel_format: str = Field(default="MJPG", min_length=4, max_length=4)
    """Most cameras reach their full rate only with this one."""

    def stream(self) -> Stream:
        source = int(self.path) if self.path.isdecimal() else self.path
        return UsbStream(import_extra("cv2", "robot").VideoCapture(source), self)


class UsbStream:
    lens: Lens | None = None

    def __init__(self, capture: Any, section: UsbCameraSection) -> None:
        self._cv2 = cv2 = import_extra("cv2", "robot")
        self._capture = capture
        if not capture.isOpened():
            raise Fault(
                f"cannot open {section.path}. Check `path`, close other programs that use it, and "
                "see that you are in the group video."
            )
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*section.pixel_format))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, section.size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, section.size[1])
        capture.set(cv2.CAP_PROP_FPS, section.rate)

    def capture(self, timeout: float) -> Channels | None:
        """OpenCV has its own time limit."""
        arrived, image = self._capture.read()
        return {"colour": self._cv2.cvtColor(image, self._cv2.COLOR_BGR2RGB)} if arrived else None

    def close(self) -> None:
        self._capture.release()
