from types import SimpleNamespace

import numpy as np
import pytest

from real.perception.masks import GroundedSam, find_neckline
from real.perception.plane import pixel_area, table_pixels
from real.perception.settings import PerceptionSection
from sim.task.camera import Label


def patch(camera, left, near, right, far):
    """The pixels of a rectangle on the table, roughly."""
    (x0, y0), (x1, y1) = table_pixels(camera, np.array([[left, far], [right, near]])).astype(int)
    mask = np.zeros(camera.size[::-1], bool)
    mask[y0:y1, max(x0, 0) : x1] = True
    return mask


def flood_sam(*regions):
    """Answers a point with the first region that has it."""
    asked = []

    def at_point(inside, outside):
        asked.append(inside)
        return [each for each in regions if each[int(inside[1]), int(inside[0])]][:1]

    return SimpleNamespace(at_point=at_point, asked=asked, show=lambda colour: None)


@pytest.mark.parametrize("scale", [1, 4])
def test_the_prompts_move_towards_the_hem_until_they_meet_the_neck(camera, scale):
    camera = camera.scaled(scale)
    neck, shirt = patch(camera, -0.05, 0.39, 0.05, 0.45), patch(camera, -0.2, 0.3, 0.2, 0.46)
    sam = flood_sam(neck, shirt, ~shirt)
    assert (find_neckline(sam, shirt & ~neck, camera) == neck).all()
    assert len(sam.asked) == 5


def test_a_patch_beside_the_garment_is_no_neckline(camera):
    spot, shirt = patch(camera, -0.05, 0.44, 0.05, 0.5), patch(camera, -0.2, 0.3, 0.2, 0.43)
    sam = flood_sam(spot, shirt, ~shirt)
    assert not find_neckline(sam, shirt, camera).any()
    assert len(sam.asked) == 9


def test_the_hanger_lies_on_top_and_what_has_no_box_is_absent(camera):
    shirt, hanger = patch(camera, -0.2, 0.3, 0.2, 0.5), patch(camera, 0.1, 0.4, 0.25, 0.42)
    section, sam = PerceptionSection(), flood_sam(shirt)
    sam.in_box = lambda box: box
    boxes = {section.garment_prompt: shirt, section.hanger_prompt: hanger}
    segment = GroundedSam(lambda colour, prompt: boxes.get(prompt), sam, section)
    labels = segment(np.zeros((120, 160, 3), np.uint8), camera)
    assert ((labels == Label.HANGER) == hanger).all()
    assert ((labels == Label.GARMENT_OUTSIDE) == shirt & ~hanger).all()
    boxes.clear()
    assert (segment(np.zeros((120, 160, 3), np.uint8), camera) == Label.TABLE).all()


def test_a_pixels_area_is_that_of_its_footprint(camera):
    point, step = np.array([0.05, 0.5]), 1e-4
    pixels = table_pixels(camera, point + step * np.array([[0, 0], [1, 0], [0, 1]]))
    covered = abs(np.linalg.det(pixels[1:] - pixels[0]))
    assert pixel_area(camera, point) == pytest.approx(step**2 / covered, rel=1e-3)
