from dataclasses import replace

import numpy as np
import pytest

from assets.errors import InputError
from learning.dataset.config import FilterConfig, MergeConfig
from learning.dataset.editing import filter_episodes, merge
from learning.evaluate import EvaluateConfig, EvaluateControlConfig, evaluate, evaluate_control
from sim.generate import DemonstrateConfig, demonstrate
from sim.peg.scene import PegScene
from sim.scene_config import SceneConfig
from sim.task.store import EpisodeStore
from sim.task.top_down import world_to_pixel
from sim.view import ViewConfig
from sim.viewer.programmes import choose_programme
from tests.dot_task import DotScene

COARSE = SceneConfig(edge_length=0.04, split="test")


class Tape:
    """A screen that keeps what it is shown."""

    def begin(self, title, period):
        self.moments, self.period = [], period

    def show(self, moment):
        self.moments.append(moment)


def watch(episode=0, scene=COARSE, **settings):
    tape = Tape()
    note = choose_programme(ViewConfig(scene=scene, **settings), tape).play(episode)
    return tape.moments, note


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    out = tmp_path_factory.mktemp("evaluation")
    evaluate(
        EvaluateConfig(
            out=out, episodes=1, seed=3, edge_length=0.04, animations=0, start_cache=None
        )
    )
    return out


def test_a_stored_episode_is_replayed_exactly_under_the_maps_that_chose_it(evaluation):
    moments, note = watch(dataset=str(evaluation), scene=SceneConfig())
    assert "agrees" in note
    assert np.ptp([moment.shapes["hanger"].X_world_shape[0, 3] for moment in moments]) > 0.1
    for marks in {moment.marks for moment in moments} - {None}:
        column, row = world_to_pixel(marks.points[-1]).astype(int)
        near = marks.values[row - 1 : row + 2, column - 1 : column + 2]
        assert np.nanmax(near) > 0.8 * np.nanmax(marks.values)


def test_an_episode_from_hardware_shows_what_its_camera_saw(evaluation, tmp_path):
    (row,) = EpisodeStore.find(evaluation).rows()
    del row["garment_number"]
    EpisodeStore(tmp_path).append([row])
    moments, note = watch(dataset=str(tmp_path), maps="none")
    assert "not simulated" in note
    assert moments[0].shapes["relief 0"].vertices[:, 2].max() == row["height"][0].max()


@pytest.mark.parametrize("record", [True, False])
def test_control_episodes_are_replayed_from_their_actions_or_their_policy(record, tmp_path):
    scene, run = PegScene(clearance="loose"), tmp_path / "run"
    evaluate_control(
        config := EvaluateControlConfig(
            env="PegInsert-v0", scene=scene, out=run, episodes=1, record=record, animations=0
        )
    )
    other = replace(config, scene=PegScene(), out=tmp_path / "other", seed=1)
    evaluate_control(other)
    merge(MergeConfig(datasets=(str(other.out), str(run)), out=tmp_path / "both"))
    filter_episodes(
        FilterConfig(dataset=str(tmp_path / "both"), where=("episode=1",), out=tmp_path / "one")
    )
    moments, note = watch(1, dataset=str(tmp_path / "one"))
    assert "agrees" in note
    assert len(moments) == EpisodeStore.find(run).scalars()["steps"][0]
    assert moments[0].signals["current"].values.shape == (1, 6)
    assert moments[0].pictures["wrist"].shape == (48, 64, 3)
    assert (moments[0].caption, len(moments[0].shapes) > 10) == ("approach", True)


def test_a_recording_of_an_unknown_task_shows_its_sensors(tmp_path):
    demonstrate(
        DemonstrateConfig(env="Dot-v0", scene=DotScene(), out=tmp_path, episodes=1, animations=0)
    )
    moments, note = watch(dataset=str(tmp_path))
    (row,) = EpisodeStore.find(tmp_path).rows()
    assert "not simulated" in note
    np.testing.assert_array_equal(
        [each.signals["pull"].values[0] for each in moments], row["pull"].values
    )


def test_a_policy_is_watched_as_it_plays():
    moments, note = watch(env="Dot-v0", scene=DotScene())
    assert note == "success yes."
    assert [moments[0].caption, moments[-1].caption] == ["far", "near"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset": "nowhere"}, "No episodes"),
        ({"policy": "nobody"}, "No policy"),
        ({"provider": "no.such.module"}, "No provider"),
        ({"policy": "click", "scene": DotScene()}, "no primitives to click"),
    ],
)
def test_bad_requests_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        watch(**settings)
