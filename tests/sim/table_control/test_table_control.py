import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from assets import ur5e
from assets.errors import InputError
from sim.scene_config import SceneConfig
from sim.table.plan import EpisodePlan
from sim.table_control.scene import InsertControlScene
from sim.task.arm_pair import UR5E_PAIR
from sim.task.playing import play
from sim.task.table_control import pack, unpack
from sim.task.workcell import Hand
from sim.wardrobe import Wardrobe

ENV = "HangerInsertControl-v0"
COARSE = {"edge_length": 0.04, "garments": 6}


@pytest.fixture(scope="module")
def env():
    return gym.make(ENV, **COARSE)


def until_the_end(env, action):
    for steps in range(1, 1000):
        _, reward, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            return steps, reward, info
    raise AssertionError("The episode never ends.")


def with_the_tool_at(state, hand, place):
    joints, closures = unpack(state.astype(float))
    tools = UR5E_PAIR.forward(joints)
    tools[hand, :3, 3] = place
    return pack(UR5E_PAIR.inverse(tools), closures)


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_it_is_a_gymnasium_env_that_sees_the_garment_and_the_hanger(env):
    check_env(env.unwrapped, skip_render_check=True)
    observation, _ = env.reset(seed=0)
    assert observation["depth"].shape == (96, 128)
    assert unpack(observation["state"])[1].tolist() == [0, 1]
    for _ in range(4):
        action = with_the_tool_at(observation["state"], Hand.RIGHT, (0.1, 0.6, 0.2))
        observation, *_ = env.step(action)
    garment, hanger = observation["masks"].astype(bool)
    assert hanger.any()
    assert 0.4 < np.median(observation["depth"][garment]) < 0.9


def test_joints_go_no_faster_than_their_limit(env):
    state = env.reset(seed=0)[0]["state"]
    moved = env.step(state + 2.0 * (np.arange(14) == 5))[0]["state"] - state
    np.testing.assert_allclose(moved, 0.1 * ur5e.SPEED_LIMIT * (np.arange(14) == 5), atol=1e-6)


@pytest.mark.parametrize(
    ("hand", "place", "cause"),
    [
        (Hand.LEFT, (-0.5, 0.4, -0.02), "an arm hits the table"),
        (Hand.RIGHT, (0.62, 0.42, 0.002), "the hanger hits the table"),
    ],
)
def test_a_collision_is_a_fault(env, hand, place, cause):
    state = env.reset(seed=0)[0]["state"]
    _, reward, info = until_the_end(env, with_the_tool_at(state, hand, place))
    assert (reward, info["fault_cause"], info["failure"]) == (-1.0, cause, "fault")


def test_an_episode_that_goes_nowhere_ends_early(env):
    state = env.reset(seed=0)[0]["state"]
    steps, reward, info = until_the_end(env, state)
    assert (steps, reward, info["failure"]) == (80, 0.0, "the left tip is not covered")
    env.reset(seed=0)
    assert until_the_end(env, state * (np.arange(14) != 13))[0] == 40


def test_a_gripper_that_closes_away_from_the_grasp_point_leaves_the_hanger(env):
    state = env.reset(seed=0)[0]["state"]
    for closure in (0, 0, 0, 1):
        env.step(np.append(state[:13], closure))
    assert env.unwrapped.workcell.table.robot.holders[0] < 0


def test_a_demonstration_hangs_the_shirt_without_standing_still():
    scene = InsertControlScene()
    cell, expert = scene.make_cell(1, "cpu", None), scene.make_expert(demonstrating=True)
    (row,) = play(cell, expert, scene.starts(0, 1, testing=False), record=True)
    assert (row["s1"], row["success"], row["hung"], row["failure"]) == (True, True, True, "")
    intended = row["intended"].values
    assert abs(np.diff(intended[:-5], axis=0)).max(axis=1).min() > 1e-4
    assert 0.002 < (row["action"].values - intended).std() < 0.02
    assert np.diff(row["phase"].values).sum() == 1


def test_tests_start_as_those_of_the_primitives_and_never_as_training_does():
    plan = EpisodePlan(Wardrobe(SceneConfig(split="test", **COARSE)), seed=3, repeats=2)
    scene = InsertControlScene(**COARSE)
    starts = scene.for_testing().starts(3, 2, testing=True)
    assert [start.seed for start in starts] == [plan.state_seed(0), plan.state_seed(1)]
    seeds = [scene.starts(3, 1, testing=testing)[0].seed for testing in (True, False)]
    assert seeds[0] != seeds[1]


def test_settings_that_do_not_apply_are_refused():
    with pytest.raises(InputError, match="always has the UR5e arms"):
        gym.make(ENV, arms="none")
