import numpy as np
import pytest

from assets.errors import InputError
from real.perception.depth import refine_depth
from sim.task.camera import Label

pytest.importorskip("cv2")


def test_good_depth_is_left_alone(camera, slab):
    assert refine_depth(*slab, camera, 0.003) == pytest.approx(slab[0], abs=1e-4)


@pytest.mark.parametrize("missing", [0.0, np.nan, np.inf, -1.0, 3.0])
def test_holes_are_filled_from_their_own_surface(camera, slab, missing):
    depth, labels = slab
    poor = depth.copy()
    poor[30:60, 95:125] = missing
    assert refine_depth(poor, labels, camera, 0.0) == pytest.approx(depth, abs=1e-4)


def test_spikes_go_and_noise_shrinks(camera, slab):
    (depth, labels), rng = slab, np.random.default_rng(0)
    poor = depth + rng.normal(0, 0.004, depth.shape) - 0.2 * (rng.random(depth.shape) < 0.01)
    errors = refine_depth(poor, labels, camera, 0.003) - depth
    assert errors.std() < 0.002 and abs(errors).max() < 0.012
    assert abs(errors[labels == Label.HANGER].mean()) < 0.001


def test_a_learned_guess_shapes_what_no_reading_shows(camera, slab):
    depth, labels = slab
    depth[60:80, 50:80] -= 0.04
    poor = depth.copy()
    poor[55:85, 45:85] = 0.0
    guess = 7.0 / depth - 3.0
    assert refine_depth(poor, labels, camera, 0.0, guess) == pytest.approx(depth, abs=1e-3)


def test_millimetres_are_refused(camera, slab):
    with pytest.raises(InputError, match="in metres"):
        refine_depth(1000 * slab[0], slab[1], camera, 0.003)
