import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from sim.task.camera import Label, head_camera
from sim.task.hanger_grasp import grasp_poses, hanger_frames, hanger_points

KEYPOINTS = np.array([[0.0, 0.0, 0.0], [-0.17, -0.085, 0.0], [0.2, -0.085, 0.0]])
vectors = st.tuples(*[st.floats(-3, 3)] * 3)


def test_points_project_back_onto_the_hanger_pixels_that_have_a_depth():
    depth, labels = np.full((2, 512, 512), 0.7), np.full((2, 512, 512), Label.TABLE, np.uint8)
    labels[0, 100, 300:305] = Label.HANGER
    depth[0, 100, 301:304] = 0.0, np.nan, np.inf
    seen, empty = hanger_points(depth, labels, head_camera())
    pixels, depths = head_camera().project(seen[None])
    assert pixels[0] == pytest.approx(np.array([[300.5, 100.5], [304.5, 100.5]]))
    assert depths == pytest.approx(0.7)
    assert empty.shape == (0, 3)


def test_pictures_must_fit_the_camera():
    with pytest.raises(InputError, match=r"\(n, 512, 512\)"):
        hanger_points(np.ones((512, 512)), np.ones((512, 512)), head_camera())


@settings(derandomize=True, deadline=None, max_examples=40)
@given(vectors, vectors)
def test_the_frame_is_the_pose_that_moved_the_keypoints(turn, shift):
    X_world_hanger = np.eye(4)
    X_world_hanger[:3] = np.column_stack([Rotation.from_rotvec(turn).as_matrix(), shift])
    keypoints = KEYPOINTS @ X_world_hanger[:3, :3].T + shift
    assert hanger_frames(keypoints[None])[0] == pytest.approx(X_world_hanger, abs=1e-9)
    expected = X_world_hanger @ grasp_poses(KEYPOINTS[None])
    assert grasp_poses(keypoints[None]) == pytest.approx(expected, abs=1e-9)


def test_the_gripper_is_turned_45_degrees_about_the_line_from_right_tip_to_left():
    X_world_gripper = grasp_poses(KEYPOINTS[None])[0]
    approach = Rotation.from_rotvec([-45, 0, 0], degrees=True).apply([0, 0, -1])
    assert X_world_gripper[:3, 2] == pytest.approx(approach)
    assert approach[1] < 0  # It comes from over the hook.
    assert X_world_gripper[:3, 0] == pytest.approx([1, 0, 0])
    assert X_world_gripper[:3, 3] == pytest.approx(KEYPOINTS[0])


@pytest.mark.parametrize(
    ("keypoints", "cause"),
    [
        (KEYPOINTS, "shape"),
        (np.full((1, 3, 3), np.nan), "finite"),
        (np.zeros((1, 3, 3)), "one line"),
        (KEYPOINTS[None] * [1, 0, 0], "one line"),
    ],
)
def test_keypoints_without_a_pose_are_refused(keypoints, cause):
    with pytest.raises(InputError, match=cause):
        grasp_poses(keypoints)
