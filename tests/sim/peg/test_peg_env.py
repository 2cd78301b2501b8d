import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from sim.peg.scene import PegScene
from sim.task.peg_task import HOME
from sim.task.playing import play


@pytest.fixture(scope="module")
def env():
    return gym.make("sim:PegInsert-v0", render_mode="rgb_array")


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_it_is_a_gymnasium_env(env):
    check_env(env.unwrapped, skip_render_check=True)
    observation, _ = env.reset(seed=0)
    shapes = {key: values.shape for key, values in observation.items()}
    assert shapes == {"state": (6,), "current": (6,), "wrist": (48, 64, 3)}
    assert env.render().shape == (192, 512, 3)


def test_the_wrist_camera_sees_the_peg_and_the_fixture_alike_at_any_size(env):
    small = env.reset(seed=1)[0]["wrist"].astype(float)
    large = gym.make("sim:PegInsert-v0", wrist_size=(640, 480)).reset(seed=1)[0]["wrist"]
    assert abs(large.reshape(48, 10, 64, 10, 3).mean(axis=(1, 3)) - small).mean() < 2
    red, green, blue = small.transpose(2, 0, 1)
    assert (red > 2 * green).sum() > 10 and (blue > 2 * red).sum() > 10


def test_an_episode_depends_neither_on_its_batch_nor_on_what_is_read():
    scene = PegScene()
    starts, expert = scene.starts(0, 2, testing=False), scene.make_expert(demonstrating=True)
    together = list(play(scene.make_cell(2, "auto", None), expert, starts, record=True))
    cell, currents = scene.make_cell(1, "auto", None), []

    def watch(envs, _starts, steps):
        if steps[0] % 7 == 0:
            currents.append(cell.read(envs, ["current"])["current"][0])

    list(play(cell, expert, starts[1:], watch=watch))
    (recorded,) = (row for row in together if row["episode"] == 1)
    assert np.array_equal(recorded["current"].values[::7], currents)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(seed=st.integers(0, 2**32), spread=st.floats(0.01, 2.0))
def test_flailing_neither_succeeds_nor_breaks_the_simulation(env, seed, spread):
    rng = np.random.default_rng(seed)
    env.reset(seed=seed)
    for target in np.repeat(HOME + rng.normal(0, spread, (6, 6)), 10, axis=0):
        observation, reward, terminated, _, info = env.step(target)
        assert observation in env.observation_space and reward == 0
        if terminated:
            assert info["dropped"] and info["failure"] in ("approach", "grasp")
            break


def test_an_idle_arm_runs_out_of_time_after_45_seconds():
    scene = PegScene()

    class Idle:
        period = 1
        reset = staticmethod(lambda *_: None)
        act = staticmethod(lambda *_: HOME[None])

    (row,) = play(scene.make_cell(1, "auto", None), Idle(), scene.starts(0, 1, testing=False))
    assert (row["steps"], row["timed_out"], row["failure"]) == (1350, True, "approach")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"clearance": "snug"}, "tight, loose"),
        ({"wrist_size": 64}, "width and a height"),
        ({"wrist_size": (64, 0)}, "width and a height"),
        ({"wrist_size": (2049, 48)}, "1 to 2048 px"),
        ({"mjcf": "absent.xml"}, "No file"),
        ({"mjcf": __file__}, "to end in .xml"),
        ({"own_jaws": True}, "needs your own arm"),
    ],
)
def test_bad_settings_are_named(keywords, cause):
    with pytest.raises(InputError, match=cause):
        gym.make("sim:PegInsert-v0", **keywords)


def test_without_mujoco_the_rest_imports_and_the_peg_names_its_extra():
    code = (
        "import sys; sys.modules['mujoco'] = None\n"
        "import gymnasium, sim.envs, sim.generate, learning.evaluate, sim.peg.scene\n"
        "gymnasium.make('PegInsert-v0')"
    )
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "uv sync --extra peg" in errors.splitlines()[-1]
