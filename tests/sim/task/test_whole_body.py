import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from sim.task.clearance import gap, self_gap, table_gap
from sim.task.hanger_grasp import leaning
from sim.task.whole_body import Posture, WaistLaw, WholeBody

BODY = WholeBody()
COLLAR = np.array([[[-0.1, 0.45, 0.03], [0.12, 0.5, 0.05]]])


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 10_000))
def test_fingertips_are_level_on_their_targets_and_nothing_touches(seed):
    targets = np.random.default_rng(seed).uniform((-0.4, 0, 0.02), (0.4, 0.8, 0.3), (12, 2, 3))
    targets[..., 0].sort(axis=1)
    posture = BODY.solve(targets)
    reached = posture.reached
    assert reached.sum() > 4
    tools, parts = BODY.forward(posture)[reached], BODY.capsules(posture)[reached]
    np.testing.assert_allclose(tools[..., :3, 3], targets[reached], atol=1e-9)
    np.testing.assert_allclose(tools[..., 2, 0], 0, atol=1e-9)
    left, right, torso = np.split(parts, [10, 20], axis=1)
    for arm in (left, right):
        assert min(table_gap(arm).min(), self_gap(arm).min(), gap(arm[:, 2:], torso).min()) >= 0
    assert gap(left, right).min() >= 0
    np.testing.assert_array_equal(BODY.solve(targets[3:4]).joints, posture.joints[3:4])


def test_the_waist_is_linear_in_both_targets_within_its_limits():
    law = WaistLaw(offset=0.1, gains=((0, 0.5, 0), (0, 0.25, -1.0)))
    targets = np.concatenate([COLLAR, 10 * COLLAR, -COLLAR])
    np.testing.assert_allclose(WholeBody(law=law).solve(targets).waist, [0.4, 0.8, 0.0])


def test_far_targets_need_both_the_waist_and_free_hands():
    far = np.array([[[-0.2, 1.0, 0.02], [0.2, 1.0, 0.02]]])
    assert BODY.solve(far).reached.all()
    assert not BODY.solve(far, turns=(0, 0)).reached.any()
    assert np.isnan(WholeBody(law=WaistLaw.fixed(0.0)).solve(far).joints).all()


def test_given_turns_are_kept():
    tools = BODY.forward(BODY.solve(COLLAR, turns=(0.3, 0.5)))
    np.testing.assert_allclose(tools[0, :, :3, :3], [leaning(0.5, 0.3)[:3, :3]] * 2, atol=1e-9)


def test_a_path_is_followed_without_jumps():
    posture = BODY.solve(COLLAR)
    for step in range(1, 25):
        before, posture = posture, BODY.solve(COLLAR + step * np.array([0, 0.01, 0.003]), posture)
        assert np.abs(posture.joints - before.joints).max() < 0.15


def test_bad_targets_are_refused():
    with pytest.raises(InputError, match="n, 2, 3"):
        BODY.solve(COLLAR[0])
    with pytest.raises(InputError, match="out of reach"):
        BODY.solve(COLLAR, Posture(np.zeros(1), np.full((1, 2, 6), np.nan)))
