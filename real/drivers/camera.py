"""What all cameras share: polling, the lens, cropping and the pose."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from assets.extras import import_extra
from real.clock import Clock, Job
from real.device import Channels, Device, DeviceSection, Fault
from real.drivers.entries import Entry, parse_entry
from real.drivers.stream import Lens, SeparateStream, Stream
from real.settings import Hertz, Seconds, count
from sim.task.camera import Camera

_FIRST_FRAME = 5.0  # [s]

Pose = Annotated[tuple[Annotated[tuple[float, ...], count(4)], ...], count(4)]


class CameraSection(DeviceSection):
    EMULATOR = "real.emulators.camera:CameraEmulator"

    size: tuple[PositiveInt, PositiveInt] = (1280, 720)
    """Width and height of the captured picture [px]."""
    rate: Annotated[Hertz, Field(ge=1, le=120)] = 30.0
    max_age: Annotated[Seconds, Field(gt=0, le=5)] = 0.15
    crop: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    """Left, top, width and height [px] of the part that policies see."""
    mounted_on: str | None = None
    """The name of the arm that carries it."""

    @model_validator(mode="after")
    def _crops_inside(self) -> Self:
        if self.crop is not None and (np.add(self.crop[:2], self.crop[2:]) > self.size).any():
            raise ValueError(f"crop is left, top, width and height, within the size {self.size}")
        return self

    @abstractmethod
    def stream(self) -> Stream: ...

    def open(self, name: str, clock: Clock, calibration: Mapping[str, Any]) -> CameraDevice:
        return CameraDevice(name, self, clock, calibration)


class CameraCalibration(Entry):
    size: tuple[int, int]
    lens: Lens | None = None
    """For a camera that does not know its own."""
    X_world_camera: Pose | None = None
    X_flange_camera: Pose | None = None


class CameraDevice(Device[CameraSection]):
    """`colour` is RGB, uint8 (H, W, 3), and `depth` [m] (H, W) has 0 where there is no reading.

    Both are undistorted and cropped. `uncropped` gives them as they were captured.
    """

    def __init__(
        self, name: str, section: CameraSection, clock: Clock, calibration: Mapping[str, Any]
    ) -> None:
        super().__init__(name, section, clock)
        entry = calibration or {"size": section.size}
        self.calibration = parse_entry(CameraCalibration, entry, name, "camera")
        if self.calibration.size != section.size:
            raise Fault(
                f"{name} was calibrated at the size {self.calibration.size}, not {section.size}. "
                "Set that `size`, or run `python -m real.calibrate camera`."
            )
        self._stream: Stream | None = None
        self._job: Job | None = None

    def connect(self) -> None:
        try:
            self._stream = self._open_stream()
        except (OSError, RuntimeError, Fault) as error:
            raise Fault(f"{self.name}: {error}") from error
        self.lens = self.calibration.lens or self._stream.lens
        self._maps = None
        if self.lens is not None and any(self.lens.distortion):
            cv2, matrix = import_extra("cv2", "robot"), self.lens.matrix
            self._maps = cv2.initUndistortRectifyMap(
                matrix, self.lens.distortion, None, matrix, self.section.size, cv2.CV_32FC1
            )
        if not self._poll(_FIRST_FRAME):
            self.fail("no frame has come. Close other programs that use it, or plug it in again.")
        self.check()
        self._job = self._start_polling()

    def close(self) -> None:
        if self._job is not None:
            self._job.cancel()
        if self._stream is not None:
            self._stream.close()
            self._stream = None

    def uncropped(self) -> Channels:
        return super().read()

    def read(self) -> Channels:
        left, top, width, height = self._window
        window, channels = np.s_[top : top + height, left : left + width], self.uncropped()
        if self._maps is None:
            return {name: image[window] for name, image in channels.items()}
        cv2, maps = import_extra("cv2", "robot"), [each[window] for each in self._maps]
        return {  # Depths must not be blended across an edge.
            name: cv2.remap(
                image, *maps, cv2.INTER_LINEAR if image.ndim == 3 else cv2.INTER_NEAREST
            )
            for name, image in channels.items()
        }

    def camera(self, X_world_flange: np.ndarray | None = None) -> Camera:
        """The pinhole that `read` shows. One on an arm needs the pose of that arm's flange."""
        pose: Any = self.calibration.X_world_camera
        if X_world_flange is not None and self.calibration.X_flange_camera is not None:
            pose = X_world_flange @ self.calibration.X_flange_camera
        if pose is None or self.lens is None:
            raise Fault(f"{self.name} has no known pose. Run `python -m real.calibrate camera`.")
        left, top, width, height = self._window
        intrinsics = np.add([self.lens.intrinsics], (0.0, 0.0, 0.5 - left, 0.5 - top))
        return Camera(intrinsics=intrinsics, X_world_camera=np.array([pose]), size=(width, height))

    @property
    def _window(self) -> tuple[int, int, int, int]:
        return self.section.crop or (0, 0, *self.section.size)

    def _open_stream(self) -> Stream:
        return SeparateStream(self.section.stream)

    def _start_polling(self) -> Job:
        # Faster than the camera, so that frames never queue up and grow old unnoticed.
        return self.clock.every(0.5 / self.section.rate, lambda: self._poll(self.section.max_age))

    def _poll(self, timeout: float) -> bool:
        if (stream := self._stream) is None or self.fault is not None:
            return False
        try:
            frame = stream.capture(self.clock.patience(timeout))
        except (OSError, RuntimeError) as error:
            self.fail(f"capture has failed ({error}). Plug it in again.")
            return False
        if frame is None:
            return False
        if (size := frame["colour"].shape[1::-1]) != self.section.size:
            self.fail(f"it gives pictures of {size}, not {self.section.size}. Change `size`.")
        self.publish(frame)
        return True
