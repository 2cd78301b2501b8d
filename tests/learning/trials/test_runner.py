import json
from collections import Counter
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from learning.trials import runner
from learning.trials.__main__ import TableConfig, report_table
from learning.trials.control_rig import ControlRig
from learning.trials.protocol import TrialProtocol
from learning.trials.simulated import TableScene, TrialsConfig, simulate_trials
from learning.trials.table import read_trials
from sim.runs.folder import RunFolder
from sim.table.plan import EpisodePlan
from sim.task import episodes
from sim.task.store import EpisodeStore
from sim.wardrobe import Wardrobe
from tests.dot_task import DotCell, DotExpert, DotScene

SMALL = TrialProtocol(blocks=2, trials_per_block=3)


class OnlyToTheRight(DotExpert):
    period = 3

    def act(self, cell, envs):
        return super().act(cell, envs) * (cell.dots[envs, :1] > 0)


class UnpluggedCell(DotCell):
    def __init__(self, resets):
        super().__init__(1)
        self.resets = resets

    def reset(self, envs, seeds, options):
        if not self.resets:
            raise KeyboardInterrupt
        self.resets -= 1
        super().reset(envs, seeds, options)


@dataclass
class Config:
    protocol: TrialProtocol


def run(out, cell, protocol=SMALL, **options):
    starts = DotScene().starts(0, protocol.pairs, testing=True)
    rig = ControlRig(cell, {"right": OnlyToTheRight(), "both": DotExpert()}, starts, **options)
    with RunFolder.open(out, Config(protocol)) as folder:
        return runner.run_trials(folder, protocol, rig)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(1, 6), st.integers(1, 3), st.integers(2, 4))
def test_the_schedule_is_matched_interleaved_and_rotated(blocks, rounds, policies):
    names = list("abcd"[:policies])
    trials = TrialProtocol(blocks=blocks, trials_per_block=rounds * policies).schedule(names)
    pairs = [trials[at : at + policies] for at in range(0, len(trials), policies)]
    assert all(sorted(trial.policy for trial in pair) == names for pair in pairs)
    assert all({trial.pair for trial in pair} == {at} for at, pair in enumerate(pairs))
    assert set(Counter((pair[0].block, pair[0].policy) for pair in pairs).values()) == {rounds}
    leaders = [pair[0].policy for pair in pairs[:: rounds * policies]]
    assert leaders == [names[block % policies] for block in range(blocks)]


def test_the_defaults_are_the_studys():
    protocol = TrialProtocol()
    assert len(protocol.schedule(["a", "b"])) == 60
    assert (protocol.blocks, protocol.threshold, protocol.max_temperature) == (5, 0.1, 50)


def test_a_batch_gives_the_trials_of_one_env_and_its_table_the_same_report(tmp_path):
    summary = run(tmp_path / "batch", DotCell(6), record=True)
    run(tmp_path / "one", DotCell(1))
    table = tmp_path / "batch" / "trials.csv"
    assert read_trials(table) == read_trials(tmp_path / "one" / "trials.csv")
    rows = sorted(EpisodeStore.find(tmp_path / "batch").rows(), key=lambda row: row["episode"])
    for first, second in zip(rows[::2], rows[1::2], strict=True):
        np.testing.assert_array_equal(first["view"].values[0], second["view"].values[0])
    to_the_left = sum(row["pull"].values[0, 0] < 0 for row in rows[::2])
    assert 0 < to_the_left < 6
    assert summary["comparisons"][0]["difference"]["value"] == pytest.approx(to_the_left / 6)
    assert summary["sittings"]["1"]["policies"]["right"]["failures"] == {"missed": to_the_left}
    again = report_table(TableConfig(table=table, out=tmp_path / "report"))
    assert again == {key: summary[key] for key in again}


@pytest.mark.parametrize(("pause", "sittings"), [(60, [12]), (86400, [5, 7])])
def test_an_interrupted_run_resumes_and_a_long_pause_is_not_pooled(
    tmp_path, monkeypatch, pause, sittings
):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, UnpluggedCell(resets=5), simulated=False)
    assert len(read_trials(tmp_path / "trials.csv")) == 5
    now = runner.time.time
    monkeypatch.setattr(runner.time, "time", lambda: now() + pause)
    summary = run(tmp_path, UnpluggedCell(resets=7), simulated=False)
    assert [
        each["baseline_rate"]["trials"] + each["candidate_rate"]["trials"]
        for each in summary["comparisons"]
    ] == sittings
    with pytest.raises(InputError, match=r"threshold was 0\.1"):
        run(tmp_path, DotCell(1), replace(SMALL, threshold=0.05))


def test_no_block_starts_until_every_motor_is_cool(tmp_path):
    readings, rests = iter([55.0, np.nan, 50.0, 51.0, 48.0]), count()

    def temperatures():
        assert len(EpisodeStore(tmp_path / "episodes").finished_episodes()) in (0, 6)
        return {"x": 30.0, "y": next(readings)}

    run(tmp_path, DotCell(1), temperatures=temperatures, rest=lambda _: next(rests))
    assert next(rests) == 3
    stored = EpisodeStore.find(tmp_path).scalars()
    assert stored["block_temperature"].tolist() == [50.0] * 6 + [48.0] * 6


def test_a_trial_that_outlasts_the_timeout_fails(tmp_path):
    run(tmp_path, DotCell(6), replace(SMALL, timeout=0.3))
    stored = EpisodeStore.find(tmp_path).scalars()
    assert stored["timed_out"].all() and not stored["success"].any()
    assert set(stored["steps"]) == {3}


def test_simulated_trials_use_no_training_start(tmp_path):
    config = TrialsConfig(
        env="Dot-v0", scene=DotScene(), policies=("heuristic",) * 2, out=tmp_path, protocol=SMALL
    )
    with pytest.raises(InputError, match="different names"):
        simulate_trials(config)
    simulate_trials(replace(config, names=("<b>$a^$", "=b")))
    training = {start.seed for start in DotScene().starts(0, 100, testing=False)}
    assert not training & set(EpisodeStore.find(tmp_path).scalars()["seed"])
    assert json.loads((tmp_path / "summary.json").read_text())["episodes"] == 12
    assert "<b>" not in (tmp_path / "report.html").read_text()


def test_trials_of_primitives_share_their_start_with_the_hanger_on_the_table(tmp_path, monkeypatch):
    picked_up, pick_up = [], episodes.pick_up
    monkeypatch.setattr(episodes, "pick_up", lambda *args: picked_up.append(1) or pick_up(*args))
    scene, protocol = (
        TableScene(garments=1, split="all"),
        TrialProtocol(blocks=1, trials_per_block=1),
    )
    policies = ("heuristic", "random")
    simulate_trials(
        TrialsConfig(scene=scene, policies=policies, protocol=protocol, out=tmp_path, record=True)
    )
    first, second = EpisodeStore.find(tmp_path).rows()
    np.testing.assert_array_equal(first["height"][0], second["height"][0])
    assert (first["actions"][0] != second["actions"][0]).all()
    assert first["seed"] != EpisodePlan(Wardrobe(scene), 0).state_seed(0)
    assert all((row["failure"] == "") == row["success"] for row in (first, second))
    assert picked_up
    assert episodes.failed_phase(first | {"fault_cause": episodes.MISSED}) == "pick-up"
