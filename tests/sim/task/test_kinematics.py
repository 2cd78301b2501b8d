import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from assets import ur5e
from sim.task.clearance import gap, pair_gaps, self_gap, table_gap
from sim.task.kinematics import Arm

UPRIGHT = np.radians([0, -90, 0, -90, 0, 0])


def mounted():
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.random(rng=0).as_matrix(), (0.3, -0.2, 0.1)
    return Arm(pose)


def test_the_flange_is_where_the_controller_reports_it_at_zero():
    assert Arm(tool_length=0).forward(np.zeros(6))[:3, 3] == pytest.approx(
        [-0.8172, -0.2329, 0.0628]
    )


def test_inverse_finds_the_joints_again_and_every_solution_reaches_the_pose():
    arm = mounted()
    joints = np.random.default_rng(0).uniform(-1, 1, (500, 6)) * ur5e.JOINT_LIMITS
    poses = arm.forward(joints)
    np.testing.assert_allclose(arm.inverse(poses, joints), joints, atol=1e-6)
    solutions = arm.solutions(poses)
    errors = abs(arm.forward(solutions) - poses[:, None]).max(axis=(2, 3))
    assert np.nanmax(errors) < 1e-7
    assert np.isfinite(errors).mean() > 0.7


def test_a_pose_out_of_reach_has_no_joints():
    poses = np.tile(np.eye(4), (2, 1, 1))
    poses[:, :3, 3] = (1.5, 0, 0), (0.0, 0.0, 0.5)
    assert np.isnan(Arm().inverse(poses, np.zeros(6))).all()


def test_gaps_agree_with_dense_samples():
    rng = np.random.default_rng(1)
    first, second = rng.uniform(0, 1, (2, 12, 7))
    second[:3, :6], second[3, 3:6] = first[:3, :6] + 0.1, second[3, :3]  # Parallel, and a sphere.
    shares = np.linspace(0, 1, 120)[:, None, None]
    a, b = (each[:, :3] + shares * (each[:, 3:6] - each[:, :3]) for each in (first, second))
    sampled = np.linalg.norm(a[:, None, :, None] - b[None, :, None], axis=-1).min(axis=(0, 1))
    expected = sampled - first[:, 6, None] - second[:, 6]
    np.testing.assert_allclose(pair_gaps(first, second), expected, atol=5e-3)


def test_an_upright_arm_is_clear_and_folded_ones_are_not():
    arm = Arm()
    upright = arm.capsules(UPRIGHT)
    assert table_gap(upright) > 0 and self_gap(upright) > 0 and gap(upright, upright) < 0
    assert table_gap(arm.capsules(np.radians([0, 30, 0, 0, 0, 0]))) < 0
    assert self_gap(arm.capsules(np.radians([0, -90, 175, 0, 0, 0]))) < 0
