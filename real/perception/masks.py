"""Grounded SAM: labels the garment, its neckline and the hanger in a colour picture."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from real.perception.plane import pixel_area, table_pixels
from real.perception.settings import PerceptionSection
from sim.task.camera import Camera, Label
from sim.task.collar import NOMINAL

if TYPE_CHECKING:
    from real.perception.models import Sam

type BoxFinder = Callable[[np.ndarray, str], np.ndarray | None]
"""From a picture and a prompt to a box: left, top, right and bottom [px]."""

# RoboHanger's prompts, on the table [m]. Its 500 to 5,000 pixels are an area here, for any camera.
_IN_THE_NECK = np.array([0.0, 0.475])
_ON_THE_CHEST = np.array([[-0.05, 0.36], [0.05, 0.36]])
_SHIFTS = np.linspace((0.0, 0.0), (0.0, -0.055), 9)
_NECKLINE_AREAS = (0.002, 0.02)
_WITHIN_GARMENT = 0.9


class GroundedSam:
    """Gives values of `Label`, (H, W). What it does not find is absent from them."""

    def __init__(self, find_box: BoxFinder, sam: Sam, section: PerceptionSection) -> None:
        self._find_box, self._sam, self._section = find_box, sam, section

    def __call__(self, colour: np.ndarray, camera: Camera) -> np.ndarray:
        self._sam.show(colour)
        labels = np.full(colour.shape[:2], Label.TABLE, np.uint8)
        if (box := self._find_box(colour, self._section.garment_prompt)) is not None:
            garment = self._sam.in_box(box)
            labels[garment] = Label.GARMENT_OUTSIDE
            labels[find_neckline(self._sam, garment, camera)] = Label.GARMENT_INSIDE
        if (box := self._find_box(colour, self._section.hanger_prompt)) is not None:
            labels[self._sam.in_box(box)] = Label.HANGER
        return labels


def find_neckline(sam: Sam, garment: np.ndarray, camera: Camera) -> np.ndarray:
    """The inside of the garment that shows through its neck, (H, W); empty if none is found.

    No words name it, so SAM gets a point where the neck should lie and two on the chest. They
    move towards the hem until a mask is as large as a neck and lies within the garment.
    """
    area = pixel_area(camera, NOMINAL[:2])
    outline = _without_notches(garment)
    for shift in _SHIFTS:
        pixels = table_pixels(camera, np.vstack([_IN_THE_NECK, _ON_THE_CHEST]) + shift)
        for mask in sam.at_point(pixels[0], pixels[1:]):
            size = np.count_nonzero(mask)
            neck_sized = _NECKLINE_AREAS[0] <= size * area <= _NECKLINE_AREAS[1]
            if neck_sized and np.count_nonzero(mask & outline) >= _WITHIN_GARMENT * size:
                return mask
    return np.zeros_like(garment)


def _without_notches(mask: np.ndarray) -> np.ndarray:
    """Each row filled from end to end: SAM leaves a lining of another colour out of a garment."""
    return np.maximum.accumulate(mask, axis=1) & np.maximum.accumulate(mask[:, ::-1], 1)[:, ::-1]
