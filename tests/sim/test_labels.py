import numpy as np
import pytest
import quadrants as qd

from assets.procedural.garments import make_garment
from assets.procedural.hangers import make_hanger
from sim.sensors.rays import coverage
from sim.sensors.scene import Scene
from sim.table.labels import is_hung, keypoints, to_world
from sim.task.hanger_poses import hanging_poses


def judge(height, offset):
    """Put a hanger at `offset` from the neck of an upright shirt; return its rays and verdict."""
    garment, hanger = make_garment(2), make_hanger(0)
    X_world_garment = hanging_poses(1, height)[0]
    positions = to_world(garment.vertices, X_world_garment)
    pose = X_world_garment.copy()
    pose[:3, 3] += offset
    arrays = (
        qd.ndarray(qd.f32, (1, len(positions), 4)),
        qd.ndarray(qd.i32, (1, len(garment.faces), 3)),
    )
    arrays[0].from_numpy(np.pad(positions, ((0, 0), (0, 1))).astype(np.float32)[None])
    scene = Scene(*arrays, qd.ndarray(qd.i32, (1,)))
    scene.set_garment(0, garment.faces)
    covered = coverage(scene, np.array([0]), keypoints(hanger, pose)[None])[0]
    return covered, is_hung(garment, positions, hanger, pose, covered)


def test_a_hanger_with_its_hook_out_of_the_neck_is_hung():
    assert judge(1.0, (0, 0, -0.03))[1]


def test_a_swallowed_hook_is_not_hung_although_both_tips_are_covered():
    covered, hung = judge(1.0, (0, 0, -0.2))
    assert covered[:2].min() > 0.9
    assert not hung


@pytest.mark.parametrize(("height", "offset"), [(0.5, (0, 0, -0.03)), (1.0, (0, 0, 0.2))])
def test_a_garment_on_the_table_or_off_the_tips_is_not_hung(height, offset):
    assert not judge(height, offset)[1]
