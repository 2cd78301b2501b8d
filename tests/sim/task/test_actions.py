import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.task.actions import action_to_points, points_to_action
from sim.task.collar import NOMINAL, from_table
from sim.task.primitives import PRIMITIVES


@settings(derandomize=True)
@given(
    st.lists(st.floats(-1, 1), min_size=4, max_size=4),
    st.integers(0, 1),
    st.sampled_from(list(PRIMITIVES)),
    st.tuples(st.floats(-0.05, 0.05), st.floats(-0.05, 0.05), st.floats(-0.6, 0.6)),
)
def test_any_action_lands_in_its_boxes_and_comes_back_from_there(action, stage, name, offset):
    collars, boxes = np.add([NOMINAL], offset), PRIMITIVES[name].boxes[stage]
    points = action_to_points([action], [stage], collars, name)
    assert (from_table(points, collars)[0] >= boxes[:, 0] - 1e-9).all()
    assert (from_table(points, collars)[0] <= boxes[:, 1] + 1e-9).all()
    again = action_to_points(points_to_action(points), [stage], collars, name)
    np.testing.assert_allclose(again, points, atol=1e-6)


def test_right_and_down_in_the_image_are_plus_x_and_minus_y():
    np.testing.assert_allclose(
        action_to_points([[0, 0, 0.1, 0.1]], [0], NOMINAL, "paper")[0],
        [(0, 0.5), (0.0455, 0.4545)],
    )
