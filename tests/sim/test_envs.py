import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env, data_equivalence

from assets.errors import InputError
from sim.experts import heuristic_actions
from sim.task.actions import points_to_action
from sim.task.primitives import COLLISION

COARSE = {"edge_length": 0.04, "garments": 5}
ON_THE_HANGER = points_to_action([[(-0.06, 0.39), (-0.05, 0.41)]])[0]
FAR_OFF = points_to_action([[(0.06, 0.54), (-0.15, 0.35)]])[0]


def test_registering_the_envs_and_making_their_experts_loads_no_kernels():
    code = """
import sys, sim, gymnasium
from sim.control.scenes import scene_class
gymnasium.spec("HangerInsert-v0")
experts = [scene_class(env)().make_expert(demonstrating=True) for env in sim.SCENES]
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "quadrants"} & set(modules)


def test_gymnasiums_checker_passes():
    check_env(gym.make("sim:HangerInsert-v0", render_mode="rgb_array", **COARSE).unwrapped)


def test_the_first_observation_shows_a_garment_and_its_neckline():
    env = gym.make("HangerInsert-v0", render_mode="rgb_array", **COARSE)
    observation, _ = env.reset(seed=0)
    garment, neckline, _ = observation["masks"].astype(bool)
    assert garment.sum() > 1500
    assert 10 < neckline.sum() < 400
    assert 0.003 < np.median(observation["height"][garment]) < 0.06
    assert abs(np.median(observation["height"][~garment])) < 0.001
    assert env.render().std() > 10


def test_a_vector_env_gives_what_single_envs_give():
    batch, single = (
        gym.make_vec("HangerInsert-v0", 3, **COARSE),
        gym.make("HangerInsert-v0", **COARSE),
    )
    batch.reset(seed=10)
    observations, rewards, _, _, infos = batch.step(np.tile(FAR_OFF, (3, 1)))
    single.reset(seed=12)
    observation, reward, _, _, info = single.step(FAR_OFF)
    assert observations in batch.observation_space
    assert data_equivalence(
        {key: values[2] for key, values in observations.items()}, observation, exact=True
    )
    assert (rewards[2], infos["coverage"][2]) == (reward, info["coverage"])


def test_a_hand_that_would_hit_the_hanger_is_a_fault_and_nothing_moves():
    env = gym.make("HangerInsert-v0", **COARSE)
    before, _ = env.reset(seed=0)
    after, reward, terminated, _, info = env.step(ON_THE_HANGER)
    assert (reward, terminated, info["fault_cause"], info["s1"]) == (-1.0, True, COLLISION, False)
    assert np.array_equal(before["height"], after["height"])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_autoreset_modes(mode):
    env = gym.make_vec("HangerInsert-v0", 2, autoreset_mode=mode, **COARSE)
    first, _ = env.reset(seed=0)
    second, _, terminated, _, info = env.step(np.tile(ON_THE_HANGER, (2, 1)))
    assert terminated.all()
    assert np.array_equal(second["height"], first["height"]) == (mode != "SameStep")
    if mode == "SameStep":
        assert np.array_equal(info["final_obs"][1]["height"], first["height"][1])
        assert info["final_info"]["fault"].all()
    else:
        third, rewards, terminated, _, _ = env.step(np.zeros((2, 4)))
        assert not (rewards.any() or terminated.any())
        assert np.array_equal(third["height"], first["height"]) == (mode == "Disabled")


def test_resetting_one_env_leaves_the_others_and_shows_the_new_garment_at_once():
    env = gym.make_vec("HangerInsert-v0", 2, autoreset_mode="Disabled", **COARSE)
    before, _ = env.reset(seed=0)
    after, _ = env.reset(seed=[7, None], options={"reset_mask": np.array([True, False])})
    fresh, _ = gym.make("HangerInsert-v0", **COARSE).reset(seed=7)
    assert np.array_equal(after["height"][1], before["height"][1])
    assert np.array_equal(after["height"][0], fresh["height"])


def test_a_cached_start_gives_the_same_episode(tmp_path):
    results = []
    for _ in range(2):
        env = gym.make("HangerInsert-v0", start_cache=tmp_path, **COARSE)
        env.reset(seed=3)
        results.append((env.step(FAR_OFF), env.unwrapped.workcell.cached_starts))
    assert [cached for _, cached in results] == [0, 1]
    assert data_equivalence(results[0][0], results[1][0], exact=True)
    next(tmp_path.iterdir()).write_bytes(b"damaged")
    env = gym.make("HangerInsert-v0", start_cache=tmp_path, **COARSE)
    env.reset(seed=3)
    assert data_equivalence(env.step(FAR_OFF), results[0][0], exact=True)


def test_torch_observations_equal_numpy_ones_and_outlive_later_steps():
    env = gym.make_vec("HangerInsert-v0", 2, as_torch=True, **COARSE)
    tensors, _ = env.reset(seed=0)
    for _ in range(3):
        env.step(torch.tensor(np.tile(FAR_OFF, (2, 1))))
    arrays, _ = gym.make_vec("HangerInsert-v0", 2, **COARSE).reset(seed=0)
    assert all(np.array_equal(tensors[key].numpy(), arrays[key]) for key in arrays)


@pytest.mark.parametrize(
    ("primitives", "start", "least"), [("improved", "wide", 2), ("paper", "paper", 1)]
)
def test_the_heuristic_hangs_shirts_clear_of_the_table(primitives, start, least):
    env = gym.make_vec(
        "HangerInsert-v0", 4, autoreset_mode="Disabled", primitives=primitives, start=start
    )
    observations, _ = env.reset(seed=0)
    generators = [np.random.default_rng(seed) for seed in range(4)]
    for _ in range(2):
        actions = heuristic_actions(env.workcell, observations, np.arange(4), generators)
        observations, _, _, _, info = env.step(actions)
    assert info["hung"].sum() >= least
    for hung in np.flatnonzero(info["hung"]):
        cloth, pose = (
            env.workcell.simulator.positions(hung),
            env.workcell.hanger_poses(np.array([hung]))[0],
        )
        assert cloth[:, 2].min() > 0.02
        assert cloth[:, 2].max() < pose[2, 3] + env.workcell.hanger(hung).hook_top[1]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"split": "validation"}, "all, train, test"),
        ({"garments": 3, "split": "test"}, "at least 6"),
        ({"density": 200.0}, "g/m"),
        ({"bending_stiffness": 0.05}, "gf cm"),
        ({"start": "far"}, "paper, wide"),
        ({"primitives": "best"}, "improved, paper"),
        ({"retries": -1}, "retries"),
        ({"keypoints": "pretrained"}, "KeypointDetector"),
        ({"colour": "red"}, "no setting"),
        ({"edge_length": 20.0}, "edge length"),
        ({"device": "tpu"}, "Choose from"),
    ],
)
def test_bad_settings_name_their_cause(keywords, message):
    with pytest.raises(InputError, match=message):
        gym.make("HangerInsert-v0", **keywords)


def test_a_bad_action_is_refused_and_the_episode_goes_on():
    env = gym.make("HangerInsert-v0", **COARSE).unwrapped
    env.reset(seed=0)
    for action in ([0.0, np.nan, 0.0, 0.0], [0.0, 0.0], [64.0, 60.0, 50.0, 70.0]):
        with pytest.raises(InputError, match="Actions"):
            env.step(action)
    assert not env.step(FAR_OFF)[4]["fault"]


@pytest.mark.parametrize("garment", [1.7, "shirt-0001", 5, [0, 1, 0]])
def test_a_bad_garment_option_is_refused(garment):
    with pytest.raises(InputError, match="garment"):
        gym.make_vec("HangerInsert-v0", 2, **COARSE).reset(options={"garment": garment})


def test_a_forked_process_is_told_what_to_do_instead_of_hanging(monkeypatch):
    monkeypatch.setattr("os.getpid", lambda: -1)
    with pytest.raises(InputError, match="spawn"):
        gym.make("HangerInsert-v0", **COARSE)


def test_an_unusable_start_cache_only_costs_a_warning(tmp_path, caplog):
    (tmp_path / "file").touch()
    gym.make("HangerInsert-v0", start_cache=tmp_path / "file" / "starts", **COARSE).reset(seed=0)
    assert "not kept on disk" in caplog.text
