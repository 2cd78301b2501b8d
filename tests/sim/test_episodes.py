"""The wide start, retries and the pick-up, through the env."""

from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest

from assets.errors import InputError
from sim.experts import heuristic_actions
from sim.scene_config import SceneConfig
from sim.table.labels import keypoints
from sim.task.actions import points_to_action
from sim.task.collar import NOMINAL, to_table
from sim.task.episodes import MISSED
from sim.task.improved_drag import PULL
from sim.task.workcell import HANGER_HOME, Hand
from sim.wardrobe import Wardrobe

COARSE = {"edge_length": 0.04, "garments": 5}
ONE = np.arange(1)
ON_THE_CHEST = [(0.06, -0.11), (0.02, -0.18)]


def in_the_collars_frame(observation, points):
    return points_to_action(to_table([points], observation["collar"][None]))[0]


def heuristic(env, observation):
    batch = {key: values[None] for key, values in observation.items()}
    return heuristic_actions(env.unwrapped.workcell, batch, ONE, [np.random.default_rng(0)])[0]


def test_wide_starts_fill_their_stated_range_with_every_kind_of_hanger():
    wardrobe = Wardrobe(SceneConfig(start="wide", **COARSE))
    setups = [wardrobe.draw(seed, 0) for seed in range(300)]
    offsets = np.array([setup.collar for setup in setups]) - NOMINAL
    assert 0.095 < np.linalg.norm(offsets[:, :2], axis=1).max() <= 0.1
    assert 29 < np.degrees(abs(offsets[:, 2])).max() <= 30
    assert len({setup.hanger.name[12:] for setup in setups}) == 8


def test_the_observed_collar_follows_a_wide_start():
    env = gym.make_vec("HangerInsert-v0", 8, start="wide", **COARSE)
    observations, _ = env.reset(seed=0)
    errors = observations["collar"] - [env.workcell.setups[at].collar for at in range(8)]
    assert np.median(np.linalg.norm(errors[:, :2], axis=1)) < 0.03
    assert np.median(abs(errors[:, 2])) < np.radians(10)


def test_the_published_task_does_not_look_for_the_collar():
    observation, _ = gym.make("HangerInsert-v0", primitives="paper", **COARSE).reset(seed=0)
    assert np.array_equal(observation["collar"], NOMINAL)


def test_a_tip_in_view_is_tried_again_until_the_retries_run_out():
    env = gym.make("HangerInsert-v0", retries=1, **COARSE)
    observation, _ = env.reset(seed=0)
    observation, reward, ended, _, info = env.step(in_the_collars_frame(observation, ON_THE_CHEST))
    assert (reward, ended, info["retries"], observation["stage"]) == (0.0, False, 1, 0)
    np.testing.assert_allclose(env.unwrapped.workcell.hanger_poses(ONE)[0], HANGER_HOME, atol=1e-3)
    _, _, ended, _, info = env.step(in_the_collars_frame(observation, ON_THE_CHEST))
    assert (ended, info["s1"], info["retries"]) == (True, False, 1)


def test_a_fault_is_never_tried_again(monkeypatch):
    env = gym.make("HangerInsert-v0", retries=1, **COARSE)
    observation, _ = env.reset(seed=0)
    simulator = env.unwrapped.workcell.simulator
    monkeypatch.setattr(simulator, "crossings", lambda envs: np.ones((len(envs), 2), int))
    _, reward, ended, _, info = env.step(in_the_collars_frame(observation, ON_THE_CHEST))
    assert (reward, ended, info["retries"]) == (-1.0, True, 0)


def test_a_second_primitive_that_grasps_nothing_is_tried_again_and_hangs_the_shirt():
    env = gym.make("HangerInsert-v0", retries=2)
    observation, _ = env.reset(seed=1)
    observation, _, _, _, info = env.step(heuristic(env, observation))
    assert (info["s1"], info["retries"]) == (True, 0)
    beside_the_shirt = in_the_collars_frame(observation, [(0.21, 0.06), (0.25, 0.19)])
    observation, _, ended, _, info = env.step(beside_the_shirt)
    assert (ended, info["retries"], observation["stage"]) == (False, 1, 1)
    assert env.step(heuristic(env, observation))[4]["hung"]


def test_the_hand_yields_to_a_stiff_collar_and_keeps_hold():
    env = gym.make("HangerInsert-v0", density=0.45, stretch_stiffness=900, bending_stiffness=1e-4)
    observation, _ = env.reset(seed=1)
    observation, *_ = env.step(heuristic(env, observation))
    cell, pulls = env.unwrapped.workcell, []
    cell.watch = lambda envs: pulls.append(np.linalg.norm(cell.hand_forces(envs)[0, Hand.RIGHT]))
    env.step(heuristic(env, observation))
    assert 0.7 * PULL < np.sort(pulls)[-3] < 15.0


@pytest.mark.parametrize("error", [0.004, 0.03])
def test_the_hanger_is_picked_up_where_the_detector_says(error):
    def detector(clouds, _viewpoints):
        assert len(clouds[0]) > 50
        assert clouds[0][:, 2].max() < 0.02
        cell = env.unwrapped.workcell
        pose = cell.simulator.body_poses()[0]
        left, right, _ = keypoints(cell.setups[0].hanger, pose)
        return np.array([[pose[:3, 3], left, right]]) + error * pose[:3, 0]

    env = gym.make("HangerInsert-v0", keypoints=detector, **COARSE)
    observation, _ = env.reset(seed=0)
    where = env.unwrapped.workcell.simulator.body_poses()[0, :3, 3]
    _, _, ended, _, info = env.step(heuristic(env, observation))
    if error < 0.01:
        np.testing.assert_allclose(where, HANGER_HOME[:3, 3] - (error, 0, 0), atol=3e-4)
        assert not info["fault"]
    else:
        assert where[2] < 0.02
        assert (ended, info["fault_cause"]) == (True, MISSED)


def test_a_detector_that_sees_no_hanger_fails_the_episode_and_not_the_run():
    def detector(_clouds, _viewpoints):
        raise InputError("no hanger")

    env = gym.make("HangerInsert-v0", keypoints=detector, **COARSE)
    env.reset(seed=0)
    assert env.step(np.zeros(4))[4]["fault_cause"] == MISSED


def test_a_watcher_that_leaves_an_episode_is_not_shown_the_next_one_settling():
    env = gym.make("HangerInsert-v0", **COARSE)
    observation, _ = env.reset(seed=0)
    env.unwrapped.workcell.watch = Mock(side_effect=KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        env.step(heuristic(env, observation))
    watch = env.unwrapped.workcell.watch = Mock()
    env.reset(seed=1)
    watch.assert_not_called()
