import os
import signal
import socket
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from assets.errors import InputError
from learning.value_maps.config import ValueMapsConfig
from learning.value_maps.training import train_value_maps
from sim.cluster import open_cluster
from sim.generate import DemonstrateConfig, GenerateConfig, demonstrate, generate
from sim.ray_connection import connect
from sim.task.store import EpisodeStore
from tests import dot_task


@pytest.fixture(scope="module")
def ray():
    """A real cluster on loopback, which the commands then find open."""
    with connect("local", cores=4) as ray:
        for module in (dot_task, sys.modules[__name__]):  # Workers cannot import the tests.
            ray.cloudpickle.register_pickle_by_value(module)
        yield ray


@dataclass
class DoomedExpert(dot_task.DotExpert):
    """Kills the worker that it runs in, in mid-episode, if it can take a life from `lives`."""

    lives: Path
    steps: int = 0

    def act(self, cell, envs):
        self.steps += 1
        if self.steps == 5 and (life := next(self.lives.iterdir(), None)):
            life.unlink(missing_ok=True)
            os.kill(os.getpid(), signal.SIGKILL)
        return super().act(cell, envs)


@dataclass(frozen=True, kw_only=True)
class DoomedScene(dot_task.DotScene):
    lives: Path

    def make_expert(self, *, demonstrating):
        return DoomedExpert(self.lives)


def contents(folder):
    """Every stored row, doubles included, in order of episode."""
    return repr(EpisodeStore(folder).read().to_pydict())


def test_a_local_cluster_stays_on_loopback(ray):
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"


def test_a_killed_worker_loses_and_doubles_nothing(ray, tmp_path, caplog):
    (lives := tmp_path / "lives").mkdir()
    scene = DoomedScene(lives=lives)
    alone = DemonstrateConfig(
        env="Dot-v0", scene=scene, out=tmp_path / "a", episodes=30, animations=0, batch=4, threads=2
    )
    demonstrate(alone)
    demonstrate(replace(alone, out=tmp_path / "b", episodes=7))
    (lives / "one").touch()
    demonstrate(replace(alone, out=tmp_path / "b", ray="local"))
    assert "A worker died" in caplog.text
    assert contents(tmp_path / "b/episodes") == contents(tmp_path / "a/episodes")


def test_workers_make_the_dataset_of_one_process(ray, tmp_path):
    alone = GenerateConfig(
        out=tmp_path / "a", garments=3, edge_length=0.04, animations=0, start_cache=None, threads=2
    )
    generate(alone)
    generate(replace(alone, out=tmp_path / "b", ray="local", save_meshes=True))
    assert len(list((tmp_path / "b/episodes").glob("*.parquet"))) == 2
    assert len(list((tmp_path / "b/meshes").iterdir())) == 3
    assert contents(tmp_path / "b/episodes") == contents(tmp_path / "a/episodes")


def test_online_rounds_are_played_with_the_latest_weights(ray, tmp_path):
    alone = ValueMapsConfig(
        out=tmp_path / "a",
        **{"garments": 6, "start": "paper", "edge_length": 0.04, "start_cache": None},
        **{"offline_episodes": 2, "round_episodes": 2, "validation_episodes": 1},
        **{"rounds": 1, "offline_steps": 3, "round_steps": 1, "batch": 2},
    )
    train_value_maps(alone)
    train_value_maps(replace(alone, out=tmp_path / "b", ray="local"))
    for store in ("episodes/1-paper", "validation/1-paper"):
        assert contents(tmp_path / "b" / store) == contents(tmp_path / "a" / store)


def test_a_workers_complaint_reaches_the_user_as_it_is(ray):
    def refuse():
        raise InputError("No such garment.")

    with open_cluster("local", "cpu", 4) as cluster, pytest.raises(InputError, match=r"^No such"):
        list(cluster.host(refuse, 1).play(print, [0]))
    with pytest.raises(InputError, match="Lower --threads"), open_cluster("local", "cpu", 5):
        pass


def test_an_address_with_no_cluster_is_refused_at_once(ray, monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{silent.getsockname()[1]}", "locl"):
            with pytest.raises(InputError, match="No Ray cluster"), connect(address, 1):
                pass
