import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from assets.hanger import MAX_CAPSULES
from assets.procedural.hangers import make_hanger
from assets.procedural.varied_hangers import GRASP_RISE, make_varied_hanger


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10_000), st.integers(0, 2**32))
def test_keypoints_follow_from_the_shape(index, seed):
    hanger = make_varied_hanger(index, seed=seed)
    assert len(hanger.capsules) <= MAX_CAPSULES
    apex, arm_radius = hanger.capsules[0, :3], hanger.capsules[0, 6]
    assert apex == pytest.approx([0, -arm_radius - GRASP_RISE, 0], abs=1e-7)
    left, right = hanger.tips
    assert left[1] == pytest.approx(right[1])
    x = hanger.vertices[:, 0]
    radius = hanger.capsules[(hanger.capsules[:, 3:6] == right).all(axis=1), 6].max()
    assert 0.8 * radius < left[0] - x.min() < 1.01 * radius
    assert 0.8 * radius < x.max() - right[0] < 1.01 * radius
    assert 0.07 < hanger.hook_top[1] < hanger.vertices[:, 1].max()


def test_the_series_is_varied_and_has_every_kind_of_the_task():
    hangers = [make_varied_hanger(index) for index in range(100)]
    kinds = {hanger.name.split("-", 2)[2] for hanger in hangers}
    assert kinds == {"free"} | {make_hanger(index).name.split("-", 2)[2] for index in range(8)}
    radii = [hanger.capsules[0, 6] for hanger in hangers]
    assert min(radii) < 0.003 and max(radii) > 0.013
    lopsidedness = [hanger.tips[:, 0].sum() for hanger in hangers]
    assert min(lopsidedness) < -0.04 and max(lopsidedness) > 0.04


def test_a_hanger_depends_on_its_index_and_seed_alone():
    assert np.array_equal(make_varied_hanger(5).vertices, make_varied_hanger(5).vertices)
    assert not np.array_equal(make_varied_hanger(5).tips, make_varied_hanger(5, seed=1).tips)
    with pytest.raises(InputError, match="index is -1"):
        make_varied_hanger(-1)
