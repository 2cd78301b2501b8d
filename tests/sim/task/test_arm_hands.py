"""Primitives on two arms, with a driver that only keeps what it is told."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets import ur5e
from assets.errors import InputError
from assets.procedural.hangers import make_hanger
from sim.task.arm_hands import ArmHands
from sim.task.arm_pair import GRASPS, HOME, UR5E_PAIR, ArmPair
from sim.task.arm_paths import Pace
from sim.task.collar import to_table
from sim.task.hanger_poses import poses_at
from sim.task.kinematics import Arm
from sim.task.motion import Motion
from sim.task.pick_up import pick_up
from sim.task.primitives import PRIMITIVES
from sim.task.retries import withdraw
from sim.task.workcell import Grip, Hand

ONE = np.arange(1)
IMPROVED = PRIMITIVES["improved"]
POINTS = np.array([[(0.0, -0.05), (-0.06, -0.116)], [(0.12, -0.03), (0.25, 0.19)]])


class Bench:
    """A workcell and its driver, with flat cloth and a hanger that stays where it is put."""

    def __init__(self, count=1, pace=None, lying=None, joints=UR5E_PAIR.parked):
        self.num_envs, self.lying, self._hanger = count, lying, make_hanger(0)
        self.paths = [[joints] for _ in range(count)]
        self.grippers = [[] for _ in range(count)]
        self.arms = ArmHands(UR5E_PAIR, self, self, pace)
        self.move = self.arms.move
        self.arms.reset(np.arange(count), holding=lying is None)

    def joints(self, envs):
        return np.array([self.paths[env][-1] for env in envs])

    def set_grippers(self, envs, closed):
        for env, each in zip(envs, closed.tolist(), strict=True):
            if self.grippers[env][-1:] != [each]:
                self.grippers[env].append(each)

    def follow(self, envs, waypoints):
        for env, each in zip(envs, waypoints, strict=True):
            self.paths[env] += list(each)

    def hanger(self, env):
        return self._hanger

    def hanger_poses(self, envs):
        known = self.arms.hanger_poses[envs]
        return self.lying[None] if np.isnan(known).any() else known

    def hanger_clouds(self, envs):
        return [np.zeros((1, 3))], np.zeros((1, 3))

    def take_hanger(self, env, keypoints):
        return True

    def cloth_heights(self, envs, xy):
        return np.full(len(envs), 0.01)

    def hand_forces(self, envs):
        return np.zeros((len(envs), 2, 3))

    def play(self, collars):
        """Both primitives at their usual points, and why any was refused."""
        envs, collars = np.arange(self.num_envs), np.array(collars)
        for stage in Hand:
            points = to_table([POINTS[stage]] * len(envs), collars)
            causes = IMPROVED.run(self, envs, stage, points, collars[:, 2], None)
            if causes.any():
                break
            collars = IMPROVED.collars_after(points[:, 0], collars)
        return causes.tolist()


@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    st.tuples(st.floats(-0.07, 0.07), st.floats(0.43, 0.57), st.floats(-0.5, 0.5)),
    st.floats(0.5, ur5e.SPEED_LIMIT),
    st.floats(0.2, 1.0),
)
def test_every_start_is_carried_out_within_the_limits(collar, joint_speed, tool_speed):
    pace = Pace(joint_speed=joint_speed, tool_speed=tool_speed)
    bench = Bench(pace=pace)
    assert bench.play([collar]) == [""]
    path = np.array(bench.paths[0])
    tips = UR5E_PAIR.forward(path)[..., :3, 3]
    assert (abs(path) <= ur5e.JOINT_LIMITS).all()
    assert abs(np.diff(path, axis=0)).max() <= joint_speed * pace.period + 1e-9
    assert np.linalg.norm(np.diff(tips, axis=0), axis=-1).max() <= 1.05 * tool_speed * pace.period
    assert not replace(UR5E_PAIR, margin=0.005).collisions(path).any()


def test_the_hanger_changes_hands_on_the_table():
    bench = Bench()
    bench.play([(0.0, 0.5, 0.0)])
    closed = ["".join("LR"[at] for at in np.flatnonzero(each)) for each in bench.grippers[0]]
    assert closed == ["R", "LR", "R", "LR", "R", "", "L", "LR", "L"]


def test_a_move_is_straight_and_takes_its_own_time():
    bench = Bench()
    goal = np.array([[-0.3, 0.4, 0.2]])
    Motion(bench, ONE, Hand.LEFT)(0.8, HOME[None], goal)
    tools = UR5E_PAIR.forward(np.array(bench.paths[0]))
    way = tools[:, Hand.LEFT, :3, 3] - goal
    assert len(way) == 1 + 16
    assert np.linalg.norm(np.cross(way, way[0] / np.linalg.norm(way[0])), axis=1).max() < 2e-4
    np.testing.assert_allclose(way[-1], 0, atol=1e-9)
    np.testing.assert_allclose(tools[-1, Hand.RIGHT], HOME @ GRASPS[Hand.RIGHT], atol=1e-9)


def test_an_action_out_of_reach_moves_nothing_and_leaves_the_others_as_they_would_be():
    bench, alone = Bench(2), Bench()
    points = to_table([POINTS[0]] * 2, np.array([(0.0, -0.2, 0.0), (0.0, 0.5, 0.0)]))
    causes = IMPROVED.run(bench, np.arange(2), 0, points, np.zeros(2), None)
    IMPROVED.run(alone, ONE, 0, points[1:], np.zeros(1), None)
    assert causes.tolist() == ["a move was refused: it is out of reach", ""]
    assert len(bench.paths[0]) == 1
    assert np.array_equal(bench.paths[1], alone.paths[0])
    np.testing.assert_allclose(bench.paths[1][-1], UR5E_PAIR.parked, atol=1e-9)


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ((-0.2, 0.4, -0.01), "an arm hits the table"),
        ((0.0, 0.5, 0.32), "the arms hit each other"),
        ((-0.15, 0.43, 0.19), "an arm hits the hanger"),
        ((np.nan, 0.4, 0.2), "it is out of reach"),
    ],
)
def test_a_move_that_would_collide_is_refused_and_the_arms_then_stand_still(goal, cause):
    bench, poses = Bench(), poses_at(np.array([[0.0, 0.5, 0.2]]), 0.0)
    move = Motion(bench, ONE, Hand.LEFT)
    move(1.0, poses, np.array([[-0.3, 0.43, 0.19]]))
    before = len(bench.paths[0])
    move(1.0, poses, np.array([goal]), Grip.CLOSE)
    move(1.0, HOME[None])
    assert bench.arms.faults[0] == f"a move was refused: {cause}"
    assert len(bench.paths[0]) == before


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.sampled_from([-0.42, 0.42]), st.floats(-np.pi, np.pi))
def test_a_hanger_on_either_side_ends_in_the_parked_right_hand(x, yaw):
    bench = Bench(lying=poses_at(np.array([[x, 0.36, 0.007]]), yaw)[0])
    pick_up(bench, ONE, lambda clouds, viewpoints: np.zeros((1, 3, 3)))
    assert (bench.arms.faults[0], bench.arms.holders[0]) == ("", Hand.RIGHT)
    assert ([True, False] in bench.grippers[0]) == (x < 0)
    np.testing.assert_allclose(bench.paths[0][-1], UR5E_PAIR.parked, atol=1e-6)


@pytest.mark.parametrize("worker", Hand)
def test_a_retry_brings_the_hanger_home_from_either_hand(worker):
    bench = Bench(lying=poses_at(np.array([[-0.05, 0.52, 0.015]]), np.radians(66))[0])
    withdraw(Motion(bench, ONE, worker))
    assert (bench.arms.faults[0], bench.arms.holders[0]) == ("", Hand.RIGHT)
    np.testing.assert_allclose(bench.paths[0][-1], UR5E_PAIR.parked, atol=1e-6)


def test_a_reset_parks_arms_that_are_wound_up():
    wound = UR5E_PAIR.parked + 0.2
    wound[:, 5] -= 2 * np.pi * np.sign(wound[:, 5])
    bench = Bench(joints=wound)
    np.testing.assert_allclose(bench.paths[0][-1], UR5E_PAIR.parked, atol=1e-6)
    assert abs(np.diff(bench.paths[0], axis=0)).max() <= ur5e.SPEED_LIMIT * Pace.period + 1e-9


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="joint_speed"):
        Pace(joint_speed=180.0)
    with pytest.raises(InputError, match="parking places"):
        ArmHands(ArmPair((Arm(poses_at(np.array([[550.0, 0, 0]]), 0.0)[0]),) * 2), None, Bench())
