import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from assets.errors import InputError
from sim.control.run import fill
from sim.task.control_env import ControlEnv, ControlVectorEnv
from sim.task.frames import Frames
from sim.task.playing import Start, play
from sim.task.store import EpisodeStore
from tests.dot_task import DotScene

SCENE = DotScene()


def cell(num_envs):
    return SCENE.make_cell(num_envs, "cpu", None)


def expert():
    return SCENE.make_expert(demonstrating=False)


def test_the_env_follows_gymnasium():
    check_env(ControlEnv(cell(1)), skip_render_check=True)


def test_an_episode_that_runs_out_of_time_is_truncated():
    env = ControlVectorEnv(cell(2))
    observations, _ = env.reset(seed=0)
    for _ in range(env.workcell.task.max_steps):
        _, rewards, terminated, truncated, info = env.step(observations["state"])
    assert truncated.all() and not terminated.any() and not rewards.any()
    assert info["failure"].tolist() == ["missed"] * 2
    with pytest.raises(InputError, match="finite"):
        env.step(observations["state"])
        env.step(np.full((2, 2), np.nan))


def test_play_starts_as_the_env_does_whatever_the_batch():
    starts = [Start(episode, seed=episode + 5) for episode in range(5)]
    one, three = (
        sorted(play(cell(count), expert(), starts, record=True), key=lambda row: row["episode"])
        for count in (1, 3)
    )
    for first, second in zip(one, three, strict=True):
        np.testing.assert_array_equal(first["action"].values, second["action"].values)
        assert first["success"] and len(first["state"].values) == first["steps"]
    observation, _ = ControlEnv(cell(1)).reset(seed=7)
    np.testing.assert_array_equal(observation["view"], one[2]["view"].values[0])


def test_recordings_resume_and_read_back_exactly(tmp_path):
    store, starts = EpisodeStore(tmp_path), SCENE.starts(0, 12, testing=False)
    assert fill(store, cell(4), expert(), starts[:5], record=True) == 5
    assert fill(store, cell(4), expert(), starts, record=True) == 7
    played = {row["episode"]: row for row in play(cell(1), expert(), starts, record=True)}
    for row in store.rows():
        np.testing.assert_array_equal(row["view"].values, played[row["episode"]]["view"].values)
    assert store.scalars()["episode"].tolist() == list(range(12))
    assert store.layout()["view"] == "frames"
    with pytest.raises(InputError, match=r"float32\[2\] a step"):
        store.append([row | {"episode": 99, "state": Frames(np.zeros((3, 4), np.float32))}])


def test_rows_name_their_simulator_unless_the_store_was_begun_without(tmp_path):
    starts, versioned = SCENE.starts(0, 2, testing=False), cell(1)
    versioned.version = "dots-1"
    old, new = EpisodeStore(tmp_path / "old"), EpisodeStore(tmp_path / "new")
    fill(old, cell(1), expert(), starts[:1])
    assert [fill(store, versioned, expert(), starts) for store in (old, new)] == [1, 2]
    assert "simulator" not in old.layout()
    assert new.scalars()["simulator"].tolist() == ["dots-1"] * 2


def test_testing_and_training_share_no_start():
    seeds = [{start.seed for start in SCENE.starts(0, 50, testing=each)} for each in (False, True)]
    assert not seeds[0] & seeds[1]
