import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.task import top_down
from sim.task.camera import look_at


def test_the_view_is_91_cm_square_with_y_up():
    corners = top_down.pixel_to_world([(0, 0), (128, 128)])
    np.testing.assert_allclose(corners, [(-0.455, 0.955), (0.455, 0.045)])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(-1, 1), st.floats(-1, 1))
def test_conversions_agree_with_a_pinhole_and_each_other(x, y):
    camera = look_at(top_down.EYE, (0, 0.5, 0), focal_length=256, size=(128, 128), up=(0, 1, 0))
    pixel = top_down.world_to_pixel((x, y))
    np.testing.assert_allclose(pixel, camera.project(np.array([[[x, y, 0]]]))[0][0, 0], atol=1e-9)
    np.testing.assert_allclose(top_down.pixel_to_world(pixel), (x, y), atol=1e-12)
