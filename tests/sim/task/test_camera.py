import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from sim.task.camera import Camera, CameraNoise, head_camera, look_at

points = st.tuples(*[st.floats(-2, 2)] * 3).map(np.array)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(points, points.filter(lambda forward: np.hypot(*forward[:2]) > 0.1))
def test_look_at_centres_the_target_upright(eye, forward):
    camera = look_at(eye, eye + forward, focal_length=100.0, size=(64, 48))
    pixels, depths = camera.project(eye + forward + np.array([[[0, 0, 0], [0, 0, 0.01]]]))
    np.testing.assert_allclose(pixels[0, 0], (32, 24), atol=1e-6)
    assert depths[0, 0] == pytest.approx(np.linalg.norm(forward))
    assert pixels[0, 1, 1] < 24
    assert np.linalg.det(camera.X_world_camera[0]) == pytest.approx(1)


def test_head_camera_faces_forward_and_45_degrees_down():
    pixels, _ = head_camera().project(np.array([[[0, -0.05, 0], [0.62 * 2**0.5, 0.57, 0]]]))
    np.testing.assert_allclose(pixels[0], [(256, 256 + 192), (256 + 192, 256)])


def test_noise_fills_its_limits():
    clean = head_camera()
    noisy = CameraNoise().apply(clean, [np.random.default_rng(seed) for seed in range(300)])
    change = np.abs(noisy.intrinsics - clean.intrinsics).max(axis=0) / (8, 8, 16, 16)
    shift = np.abs(noisy.X_world_camera - clean.X_world_camera)[:, :3, 3].max(axis=0) / 0.02
    assert all(0.95 < share <= 1 for share in [*change, *shift])
    turns = noisy.X_world_camera[:, :3, :3] @ clean.X_world_camera[0, :3, :3].T
    axes = Rotation.from_matrix(turns).as_rotvec() / 0.03
    np.testing.assert_allclose(np.linalg.norm(axes, axis=1), 1)
    np.testing.assert_allclose(axes.T @ axes / 300, np.eye(3) / 3, atol=0.06)


def test_noise_depends_only_on_its_own_generator():
    batch = CameraNoise().apply(head_camera(), [np.random.default_rng(seed) for seed in range(5)])
    alone = CameraNoise().apply(head_camera(), [np.random.default_rng(3)])
    np.testing.assert_array_equal(batch.intrinsics[3:4], alone.intrinsics)
    np.testing.assert_array_equal(batch.X_world_camera[3:4], alone.X_world_camera)


def test_bad_cameras_are_refused():
    with pytest.raises(InputError, match="straight down"):
        look_at((0, 0, 1), (0, 0, 0), focal_length=100.0, size=(8, 8))
    with pytest.raises(InputError, match="positive"):
        look_at((0, 1, 1), (0, 0, 0), focal_length=0.0, size=(8, 8))
    with pytest.raises(InputError, match="shape"):
        Camera(intrinsics=np.eye(3), X_world_camera=np.eye(4), size=(8, 8))
    with pytest.raises(InputError, match="2 cameras for 3"):
        head_camera().broadcast(2).broadcast(3)
