import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.task.actions import BOXES, action_to_points, points_to_action


@settings(derandomize=True)
@given(st.lists(st.floats(-1, 1), min_size=4, max_size=4), st.integers(0, 1))
def test_any_action_lands_in_its_boxes_and_comes_back_from_there(action, stage):
    points = action_to_points([action], [stage])
    assert (points[0] >= BOXES[stage, :, 0]).all()
    assert (points[0] <= BOXES[stage, :, 1]).all()
    np.testing.assert_allclose(
        action_to_points(points_to_action(points), [stage]), points, atol=1e-6
    )


def test_right_and_down_in_the_image_are_plus_x_and_minus_y():
    np.testing.assert_allclose(
        action_to_points([[0, 0, 0.1, 0.1]], [0])[0], [(0, 0.5), (0.0455, 0.4545)]
    )
