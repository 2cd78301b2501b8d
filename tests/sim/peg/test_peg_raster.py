import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.device import start_device
from sim.peg.cameras import Cameras

WIDTH, HEIGHT = 328, 12
SCENE = """<mujoco><worldbody>
<body mocap="true"><camera name="wrist" fovy="3"/></body>
<geom type="box" size=".3 .2 .1" pos=".4 0 0" euler="10 20 30" rgba="1 0 0 1"/>
<geom type="box" size=".1 .5 .3" pos=".3 .1 .2" euler="50 0 10" rgba="0 1 0 1"/>
<geom type="box" size="2 2 .1" pos="0 0 -.4" rgba="0 0 1 1"/>
</worldbody></mujoco>"""


@pytest.fixture(scope="module")
def scene():
    start_device()
    model = mujoco.MjModel.from_xml_string(SCENE)
    state = mujoco.MjData(model)
    return model, state, Cameras(model, [state])


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(0, 2**32))
def test_each_pixel_shows_the_shape_that_mujocos_ray_meets(scene, seed):
    model, state, cameras = scene
    turn = np.random.default_rng(seed).normal(0, 0.3, 4)
    state.mocap_pos[0], state.mocap_quat[0] = (-0.3, 0, 0), turn + np.array([1, 1, -1, -1])
    mujoco.mj_forward(model, state)
    (picture,) = cameras.wrist(np.arange(1), (WIDTH, HEIGHT))
    drawn = np.where(picture.min(axis=2) > 0, -1, picture.argmax(axis=2))

    focal_length, hit = HEIGHT / 2 / np.tan(np.radians(1.5)), np.zeros(1, np.int32)
    met = np.zeros_like(drawn)
    for row, column in np.ndindex(met.shape):
        ray = (column + 0.5 - WIDTH / 2, HEIGHT / 2 - row - 0.5, -focal_length)
        ray = state.cam_xmat[0].reshape(3, 3) @ ray
        mujoco.mj_ray(model, state, state.cam_xpos[0], ray, None, True, -1, hit)
        met[row, column] = hit[0]
    assert (drawn != met).mean() < 0.002
