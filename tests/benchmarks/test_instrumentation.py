import numpy as np
import pytest

from benchmarks.instrumentation import experiments as module
from benchmarks.instrumentation.__main__ import STUDY
from benchmarks.instrumentation.config import RECIPES, STUDENT, InstrumentationConfig
from benchmarks.instrumentation.experiments import ATTEMPTS, Experiments
from benchmarks.instrumentation.tables import grouped
from benchmarks.studies.rows import read_rows


class Scripted(Experiments):
    """Simulates nothing: `succeeds(folder, episode)` decides each episode."""

    def __init__(self, out, succeeds):
        super().__init__(InstrumentationConfig(enhancement_starts=6), out)
        self.succeeds, self.starts = succeeds, {}

    def policy(self, name):
        return name

    def _play(self, folder, scene, policy, starts, **_):
        self.starts[folder] = starts
        episodes = np.array([start.episode for start in starts])
        success = np.array([self.succeeds(folder, episode) for episode in episodes])
        return {"episode": episodes, "success": success}


def test_a_failed_demonstration_is_repeated_with_the_same_type(tmp_path):
    study = Scripted(tmp_path, lambda _, episode: episode not in (3, 183, 60))
    chosen = study.demonstrations("one")
    assert (chosen[3], chosen[60], len(set(chosen))) == (363, 240, 180)
    types = {start.episode: start.options["type"] for start in study.starts["demonstrations/one"]}
    assert (types[363], types[240]) == ("II", "I")


def succeeds(folder, episode):
    if folder.endswith("targeted"):
        return episode // ATTEMPTS != 2 and episode not in (10, 11, 15)
    return not (folder.endswith("baseline") and episode < 3)


def test_difficult_starts_are_tried_until_five_successes_or_ten_attempts(tmp_path):
    study = Scripted(tmp_path, succeeds)
    targeted = study.enhancement()["targeted"]
    places = targeted["episode"] // ATTEMPTS
    assert np.bincount(places).tolist() == [5, 8, 10]
    assert np.bincount(places, targeted["success"]).tolist() == [5, 5, 0]
    attempts, origins = study.starts["enhancement/targeted"], study.starts["enhancement/baseline"]
    assert [start.seed for start in attempts] == [origins[at].seed for at in places]
    assert all(start.options == {"type": "IV"} for start in attempts)
    assert len({(start.seed, start.attempt) for start in attempts}) == len(attempts)


def test_the_student_has_no_sensors_and_never_sees_a_test_start(tmp_path, monkeypatch):
    study, calls = Scripted(tmp_path, succeeds), []
    monkeypatch.setattr(
        module, "train_imitation", lambda config, only: calls.append((config, only))
    )
    study._train(STUDENT, tmp_path / "student")
    ((config, only),) = calls
    assert config.channel is None
    assert list(map(len, only)) == [180, 6, 23]
    seen = {start.seed for starts in study.starts.values() for start in starts}
    assert not seen & {start.seed for start in study.test_starts()}


def test_the_published_tables_follow_from_the_rows():
    STUDY.verify()
    tests = grouped(read_rows(STUDY.published_rows / "tests.csv"), "policy")
    assert tests.keys() >= {name for name, recipe in RECIPES.items() if recipe.variety == "one"}
    assert all(len(each["success"]) >= 100 for each in tests.values())
    assert len(STUDY.plot(STUDY.published_rows)) == 3


def test_the_comparisons_reproduce_the_papers_from_its_counts():
    rows = STUDY.tabulate(STUDY.published_rows)["comparisons"].rows
    assert [float(row[-1]) for row in rows[:4]] == pytest.approx([96.7, 84.7, 86.5, 85.3], abs=0.2)
