from pathlib import Path

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env

from assets.errors import InputError
from sim.control.scenes import scene_class
from sim.generate import DemonstrateConfig, demonstrate

ENV = "examples.towel:TowelHang-v0"


def test_the_expert_hangs_the_towel(tmp_path):
    config = DemonstrateConfig(
        env=ENV, scene=scene_class(ENV)(), out=tmp_path, episodes=2, animations=0
    )
    assert demonstrate(config)["success"] == 1


def test_the_env_follows_gymnasium_and_a_lying_towel_is_no_success():
    env = gym.make(ENV).unwrapped
    check_env(env, skip_render_check=True)
    observation, _ = env.reset(seed=0)
    assert not any(env.step(observation["state"])[2] for _ in range(5))


def test_the_task_is_short():
    assert len((Path(__file__).parents[2] / "examples/towel.py").read_text().splitlines()) < 100


def test_a_missing_module_is_named():
    with pytest.raises(InputError, match="No module 'towels'"):
        scene_class("towels:TowelHang-v0")
