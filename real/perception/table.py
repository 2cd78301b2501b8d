"""One RGB-D frame in; the top-down view, the hanger's points and its grasp out."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from assets.errors import InputError
from real.perception.depth import refine_depth
from real.perception.masks import GroundedSam
from real.perception.settings import PerceptionSection
from sim.device import start_device
from sim.task.camera import Camera, Label
from sim.task.hanger_grasp import grasp_poses, hanger_points
from sim.task.pick_up import Detector

type Frame = Mapping[str, np.ndarray]
"""`colour`, RGB uint8 (H, W, 3), and `depth` [m] (H, W) aligned with it; perhaps `labels`."""


class TablePerception:
    """Sees the table through one calibrated camera. Models load when they are first needed."""

    def __init__(self, section: PerceptionSection, camera: Camera) -> None:
        if len(camera) != 1 or camera.X_world_camera[0, 2, 3] <= 0:
            raise InputError(
                "Perception needs one camera, above the table. Calibrate it with real.calibrate."
            )
        self._section, self._camera = section, camera

    def segment(self, frame: Frame) -> np.ndarray:
        """Values of `Label`, (H, W)."""
        if "labels" in frame and self._section.emulated_labels:
            return frame["labels"]
        return self._grounded_sam(self._channel(frame, "colour"), self._camera)

    def refine(self, frame: Frame, labels: np.ndarray) -> np.ndarray:
        """Depth [m] (H, W) without holes, spikes or most of its noise."""
        guess = None
        if self._section.depth_model is not None:
            guess = self._guess_depth(self._channel(frame, "colour"))
        depth = self._channel(frame, "depth")
        return refine_depth(depth, labels, self._camera, self._section.depth_smoothing, guess)

    def look(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """Top-down heights [m] (128, 128) and masks (3, 128, 128), by the simulator's kernels."""
        start_device()
        from sim.sensors.reprojection import reproject  # Laid out for the started device.

        labels = self.segment(frame)
        view = reproject(self.refine(frame, labels)[None], labels[None], self._camera)
        return view.heights.to_numpy()[0], view.masks.to_numpy()[0]

    def hanger_cloud(self, frame: Frame) -> np.ndarray:
        """World points [m], (k, 3)."""
        labels = self.segment(frame)
        if not (labels == Label.HANGER).any():
            return np.zeros((0, 3))
        return hanger_points(self.refine(frame, labels)[None], labels[None], self._camera)[0]

    def grasp(self, frame: Frame, detector: Detector) -> tuple[np.ndarray, np.ndarray]:
        """The hanger's keypoints [m] (3, 3), and the `X_world_gripper` (4, 4) that takes it."""
        if not len(cloud := self.hanger_cloud(frame)):
            raise InputError(
                "No hanger was found in the picture. Lay it in full view, or change hanger_prompt."
            )
        keypoints = detector([cloud], self._camera.X_world_camera[:, :3, 3])
        return keypoints[0], grasp_poses(keypoints)[0]

    def _channel(self, frame: Frame, name: str) -> np.ndarray:
        if name not in frame:
            raise InputError(f"The table's camera gives no {name}. Use an RGB-D one, depth = true.")
        image, shape = frame[name], self._camera.size[::-1]
        fits = image.dtype.kind == "f" if name == "depth" else image.dtype == np.uint8
        if image.shape[:2] != shape or not fits:
            raise InputError(
                f"The camera needs uint8 colour and floating-point depth in metres, of size "
                f"{shape}. Got {name} of {image.dtype} {image.shape}."
            )
        return image

    @cached_property
    def _grounded_sam(self) -> GroundedSam:
        from real.perception.models import GroundingDino, Sam

        boxes = GroundingDino(self._section.box_model, self._section.box_threshold)
        return GroundedSam(boxes, Sam(self._section.mask_model), self._section)

    @cached_property
    def _guess_depth(self) -> Callable[[np.ndarray], np.ndarray]:
        from real.perception.models import DepthAnything

        return DepthAnything(str(self._section.depth_model))
