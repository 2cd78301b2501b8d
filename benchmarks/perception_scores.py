"""Pictures simulated garments, perceives them as a real cell would, and compares."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import zoom

from assets.errors import InputError
from learning.keypoints.detector import KeypointDetector
from real.perception.masks import GroundedSam
from real.perception.models import GroundingDino, Sam
from real.perception.settings import PerceptionSection
from real.perception.table import Frame, TablePerception
from sim.envs import make_workcell
from sim.experts import heuristic_actions
from sim.runs.animation import encode_animation
from sim.scene_config import SceneConfig
from sim.sensors.reprojection import reproject
from sim.task.camera import Label, head_camera
from sim.task.episodes import Episodes, Rules
from sim.task.hanger_poses import to_world
from sim.task.top_down import MASKS
from sim.wardrobe import Wardrobe

_ENV = np.zeros(1, int)
_GARMENT = (Label.GARMENT_OUTSIDE, Label.GARMENT_INSIDE)
_BOX_ERROR = 0.05
_NOISE, _LOST, _SPIKES = 0.004, 0.15, 0.002  # [m], and shares of the pixels
_PATCH = 16  # [px]
_TINTS = np.array([(0, 0, 0), (0, 0, 0), (0, 90, 255), (255, 255, 255), (255, 0, 0)])


class Scorer:
    def __init__(self, models: Mapping[str, str | None], true_boxes: bool) -> None:
        self._section = section = PerceptionSection.model_validate(
            {name: value for name, value in models.items() if value is not None}
        )
        boxes = None if true_boxes else GroundingDino(section.box_model, section.box_threshold)
        self._segment = GroundedSam(boxes or self._true_box, Sam(section.mask_model), section)
        self._camera = head_camera().scaled(2)
        self._perception = TablePerception(section, self._camera)
        self._detector = KeypointDetector.load()
        self._cell = make_workcell(1, Wardrobe(SceneConfig(split="test")))

    def score(self, number: int, seed: int) -> tuple[dict[str, float], bytes]:
        """The scores of one garment, and a picture of its masks."""
        cell, self._rng = self._cell, np.random.default_rng([seed, number])
        start = _ENV, self._rng.integers(2**31, size=1), {"garment": number % len(cell.wardrobe)}
        cell.reset(*start, hanger_lies=True)
        lying, first = self._look("lying", MASKS)
        lying |= self._grasp_scores(first)
        episodes = Episodes(cell, Rules())
        episodes.start(*start)
        seen: dict[str, np.ndarray] = {"stage": episodes.stages, "collar": episodes.collars}
        episodes.advance(heuristic_actions(cell, seen, _ENV, [self._rng]))
        inserted, second = self._look("after press-and-lift", ("garment", "hanger"))
        picture = np.hstack([_tinted(first), _tinted(second)])
        return lying | inserted, encode_animation([picture])

    def _look(self, stage: str, masks: tuple[str, ...]) -> tuple[dict[str, float], Frame]:
        true = self._cell.depth_images(_ENV, self._camera)
        self._labels, colour = true.labels[0], self._cell.picture(_ENV, self._camera)[0]
        labels, depth = self._segment(colour, self._camera), _spoiled(true.depth[0], self._rng)
        frame = {"colour": colour, "depth": depth, "labels": labels}
        heights, found = self._perception.look(frame)
        ideal = reproject(true.depth, true.labels, self._camera)
        wanted, scores = dict(zip(MASKS, ideal.masks.to_numpy()[0] > 0, strict=True)), {}
        for name, values in (("garment", _GARMENT), ("hanger", Label.HANGER)):
            overlap = _iou(np.isin(labels, values), np.isin(self._labels, values))
            scores[f"IoU of the {name} in the picture, {stage}"] = overlap
        for name in masks:
            overlap = _iou(found[MASKS.index(name)] > 0, wanted[name])
            scores[f"IoU of the {name} from above, {stage}"] = overlap
        raw = reproject(depth[None], labels[None], self._camera).heights.to_numpy()[0]
        for name, estimate in (("raw", raw), ("refined", heights)):
            errors = np.abs(estimate - ideal.heights.to_numpy()[0])[wanted["garment"]]
            scores[f"Error of the garment's height [mm], {name}, {stage}"] = 1e3 * errors.mean()
        return {name: float(value) for name, value in scores.items()}, frame

    def _grasp_scores(self, frame: Frame) -> dict[str, float]:
        try:
            keypoints = self._perception.grasp(frame, self._detector)[0]
        except InputError:
            return {"Hanger taken": 0.0}
        local = np.vstack([np.zeros(3), self._cell.hanger(0).tips])
        errors = np.linalg.norm(
            keypoints - to_world(local, self._cell.hanger_poses(_ENV)[0]), axis=1
        )
        return {
            "Hanger taken": float(self._cell.take_hanger(0, keypoints)),
            "Error of the keypoints [mm]": float(1e3 * errors.mean()),
        }

    def _true_box(self, colour: np.ndarray, prompt: str) -> np.ndarray | None:
        wanted = Label.HANGER if prompt == self._section.hanger_prompt else _GARMENT
        pixels = np.argwhere(np.isin(self._labels, wanted))[:, ::-1]
        if not len(pixels):
            return None
        low, high = pixels.min(axis=0), pixels.max(axis=0) + 1
        return np.r_[low, high] + self._rng.uniform(-1, 1, 4) * _BOX_ERROR * np.tile(high - low, 2)


def _iou(first: np.ndarray, second: np.ndarray) -> float:
    union = np.count_nonzero(first | second)
    return np.count_nonzero(first & second) / union if union else 1.0


def _spoiled(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With noise, spikes towards the camera, and patches without a reading."""
    spiked = np.where(rng.random(depth.shape) < _SPIKES, rng.uniform(0.7, 1.0, depth.shape), 1.0)
    patches = zoom(rng.random(np.array(depth.shape) // _PATCH), _PATCH, order=1)
    seen = (depth > 0) & (patches > np.quantile(patches, _LOST))
    return np.where(seen, depth * spiked + rng.normal(0.0, _NOISE, depth.shape), 0.0)


def _tinted(frame: Frame) -> np.ndarray:
    labels, colour = frame["labels"], frame["colour"]
    tinted = np.where(labels[..., None] > Label.TABLE, (colour + _TINTS[labels]) // 2, colour)
    return tinted[250:800:2, ::2].astype(np.uint8)
