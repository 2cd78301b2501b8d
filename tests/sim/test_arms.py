"""`HangerInsert-v0` on the simulated UR5e arms."""

import gymnasium as gym
import numpy as np

from sim.experts import heuristic_actions
from sim.table.labels import keypoints
from sim.task.actions import points_to_action
from sim.task.arm_pair import HOME, UR5E_PAIR
from sim.task.camera import Label, head_camera
from sim.task.collar import to_table

COARSE = {"edge_length": 0.04, "garments": 5}
ONE = np.arange(1)


def heuristic(env, observation):
    batch = {key: values[None] for key, values in observation.items()}
    return heuristic_actions(env.unwrapped.workcell, batch, ONE, [np.random.default_rng(0)])[0]


def test_the_arms_pick_the_hanger_up_and_hang_the_shirt():
    def detector(_clouds, _viewpoints):
        pose = cell.simulator.body_poses()[0]
        return np.array([[pose[:3, 3], *keypoints(cell.setups[0].hanger, pose)[:2]]])

    env = gym.make("HangerInsert-v0", arms="ur5e", keypoints=detector)
    cell = env.unwrapped.workcell
    observation, _ = env.reset(seed=1)
    np.testing.assert_allclose(cell.simulator.body_poses()[0], HOME, atol=5e-3)
    observation, *_ = env.step(heuristic(env, observation))
    np.testing.assert_allclose(cell.robot.joints(ONE)[0], UR5E_PAIR.parked, atol=1e-6)
    assert env.step(heuristic(env, observation))[4]["hung"]


def test_parked_arms_are_in_the_picture_and_hide_none_of_the_garment():
    cells = [gym.make("HangerInsert-v0", arms=arms, **COARSE) for arms in ("none", "ur5e")]
    free, armed = (env.reset(seed=0)[0] for env in cells)
    assert np.array_equal(free["masks"], armed["masks"])
    labels = [env.unwrapped.workcell.depth_images(ONE, head_camera()).labels for env in cells]
    assert [(each == Label.ROBOT).any() for each in labels] == [False, True]


def test_an_action_that_the_arms_cannot_carry_out_is_a_fault_with_nothing_moved():
    env = gym.make("HangerInsert-v0", arms="ur5e", **COARSE)
    observation, _ = env.reset(seed=0)
    simulator = env.unwrapped.workcell.simulator
    before = simulator.simulated_seconds
    # Lifting to the left of the tip would take the fingers through the hanger's arm.
    points = to_table([[(0.06, -0.11), (-0.13, -0.03)]], observation["collar"][None])
    _, reward, ended, _, info = env.step(points_to_action(points)[0])
    assert (reward, ended, simulator.simulated_seconds) == (-1.0, True, before)
    assert info["fault_cause"].startswith("a move was refused")
