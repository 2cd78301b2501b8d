import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.task.collar import NOMINAL, find_collars, from_table, to_table
from sim.task.top_down import SIZE, pixel_to_world

PIXELS = pixel_to_world(np.stack(np.meshgrid(*2 * [np.arange(SIZE) + 0.5]), axis=-1))
COLLARS = st.tuples(st.floats(-0.1, 0.1), st.floats(0.4, 0.6), st.floats(-0.55, 0.55))


def shirt_masks(collar):
    x, y = np.moveaxis(from_table(PIXELS[None], np.array([collar]))[0], -1, 0)
    garment = (abs(x) < 0.23) & (y < -0.01 - 0.25 * abs(x)) & (y > -0.65)
    neckline = garment & (np.hypot(x / 0.075, (y + 0.01) / 0.075) < 1)
    return np.stack([garment, neckline, np.zeros_like(garment)])[None].astype(np.uint8)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(COLLARS)
def test_the_collar_is_found_wherever_the_shirt_lies(collar):
    found = find_collars(shirt_masks(collar))[0]
    assert np.linalg.norm(found[:2] - collar[:2]) < 0.01
    assert abs(found[2] - collar[2]) < np.radians(3)


def test_a_stray_patch_of_neckline_does_not_move_it():
    masks = shirt_masks(NOMINAL)
    clean = find_collars(masks)
    masks[0, 1, 82:86, 40:44] = 1
    np.testing.assert_allclose(find_collars(masks), clean, atol=1e-3)


def test_without_a_neckline_it_is_at_the_far_edge_and_without_a_garment_nominal():
    masks = shirt_masks((0.03, 0.55, 0.0))
    masks[0, 1] = 0
    assert np.linalg.norm(find_collars(masks)[0, :2] - (0.03, 0.55)) < 0.04
    assert np.array_equal(find_collars(0 * masks), [NOMINAL])


@settings(derandomize=True)
@given(COLLARS, st.tuples(st.floats(-1, 1), st.floats(-1, 1)))
def test_the_frames_convert_both_ways(collar, point):
    collars = np.array([collar])
    np.testing.assert_allclose(from_table(to_table([point], collars), collars), [point], atol=1e-12)
