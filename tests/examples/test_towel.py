from importlib import import_module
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


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("towels:TowelHang-v0", "No module 'towels'"),
        ("./examples/towel.py:TowelHang-v0", "such as examples.towel"),
        ("examples.towel:Towel-v0", "Choose from: .*TowelHang-v0"),
    ],
)
def test_a_wrong_name_is_explained(env, message):
    with pytest.raises(InputError, match=message):
        scene_class(env)


def test_a_run_of_a_task_whose_file_has_changed_is_not_resumed(tmp_path, monkeypatch):
    file = tmp_path / "my_dots.py"
    file.write_text("from tests.dot_task import DotScene\nclass Scene(DotScene): ...\n")
    monkeypatch.syspath_prepend(tmp_path)
    scene = import_module(file.stem).Scene()
    config = DemonstrateConfig(env="Dot-v0", scene=scene, out=tmp_path / "run", episodes=1)
    demonstrate(config)
    file.write_text(file.read_text() + "SPEED = 0.2\n")
    with pytest.raises(InputError, match="the task's file was"):
        demonstrate(config)
