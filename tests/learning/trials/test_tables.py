import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from learning.trials.__main__ import PlanConfig, TableConfig, plan, report_table
from learning.trials.analysis import by_sitting, compare, drift_p, verdict
from learning.trials.table import Result, read_trials, write_trials
from sim.runs.statistics import Difference, trials_needed

CLEAN = "block,policy,success,failure\n1,Ré,1,\n1,B,0,grasp\n2,B,1,\n2,Ré,0,grasp\n"


def read(folder, content):
    (path := folder / "trials.csv").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return read_trials(path)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "sep=;\nPeg trials, June;;;\n;;;\nBlock No.;Policy;Success (0/1);Failure_Phase;Notes\n"
        '1,0;Ré;WAHR;-;\n1,0; B ;FALSCH;grasp;"slipped;\nagain"\n;;;;\n2;b;1,00;;\n2;RÉ;0;Grasp.\n',
        "Outcome, Method, Block, Phase\nSuccess, Ré, B1, release\nfail, B, B1, grasp\n"
        "Outcome, Method, Block, Phase\nYes, B, 2.00E+00\nN, Ré, Block 2, grasp\n\n",
    ],
)
def test_a_table_reads_the_same_as_spreadsheets_save_it(tmp_path, text):
    assert (
        read(tmp_path, text)
        == read(tmp_path, CLEAN)
        == [
            Result(block=1, policy="Ré", success=True),
            Result(block=1, policy="B", success=False, failure="grasp"),
            Result(block=2, policy="B", success=True),
            Result(block=2, policy="Ré", success=False, failure="grasp"),
        ]
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN + "3,B,,\n", "line 6: success is empty"),
        (CLEAN + "3,#REF!,1,\n", "line 6: policy is #REF!"),
        (CLEAN.replace("block", "day") + "NaN,B,1,\n", "line 6: sitting is NaN"),
        (CLEAN + "3,B,0.5,\n", "line 6: success is '0.5'"),
        (CLEAN + "Total,,2,\n", "line 6: policy is empty"),
        (CLEAN + "3,B,0,grasp,late\n", "line 6 has more cells"),
        (CLEAN.replace("grasp", '"grasp', 1), "quote on line 3"),
        (CLEAN.replace("block", "pair") + "2,B,0,\n", "line 6: pair 2 of B is on line 4"),
        (CLEAN.replace("failure", "success"), "two columns"),
        ("trial,ACT-V,ACT-M\n1,1,0\n", "headings policy and success"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("=+-@'\",;aé", min_size=1, max_size=6))
def test_a_name_stays_text_in_a_spreadsheet_and_reads_back(name):
    results = [Result(block=1, pair="1", policy=name, success=True)]
    with tempfile.TemporaryDirectory() as folder:
        write_trials(path := Path(folder, "trials.csv"), results)
        assert read_trials(path) == results
        assert list(csv.reader(path.read_text("utf-8-sig").splitlines()))[1][3][0] not in "=+-@"


def test_the_studys_sittings_are_compared_apart(tmp_path):
    counts = [("raw", "V", 19), ("raw", "M", 8), ("temporal", "CNN", 12), ("temporal", "V", 7)]
    lines = [f"{day},{name},{trial < won}" for day, name, won in counts for trial in range(30)]
    (table := tmp_path / "study.csv").write_text("\n".join(["Session,Policy,Success", *lines]))
    raw, temporal = report_table(TableConfig(table=table, out=tmp_path / "out"))["comparisons"]
    assert (raw["fisher_p"], temporal["fisher_p"]) == pytest.approx((0.0089, 0.267), abs=5e-4)
    assert (raw["verdict"], temporal["verdict"]) == (
        "worse, by more than the threshold",
        "inconclusive",
    )
    assert temporal["baseline"] == "V" and temporal["mcnemar_p"] is None
    assert temporal["difference"]["value"] == pytest.approx(0.167, abs=1e-3)
    assert [each.baseline for each in compare(read_trials(table), 0.1, "m")] == ["M", "V"]


def test_a_decline_across_the_blocks_is_found():
    def sitting(successes):
        results = [
            Result(block=block, policy="DP", success=trial < won)
            for block, won in enumerate(successes)
            for trial in range(12)
        ]
        return by_sitting(results)["1"]

    assert drift_p(sitting([8, 6, 5, 3, 1])) < 0.01
    assert drift_p(sitting([4, 6, 5, 6, 4])) == drift_p(sitting([12, 12])) == pytest.approx(1)


@pytest.mark.parametrize(
    ("interval", "words"),
    [
        ((-0.05, 0.08), "equivalent"),
        ((-0.05, 0.2), "inconclusive"),
        ((0.01, 0.08), "better, by less than the threshold"),
        ((-0.3, -0.02), "worse"),
        ((0.12, 0.4), "better, by more than the threshold"),
    ],
)
def test_the_verdict_sets_the_interval_against_the_threshold(interval, words):
    assert verdict(Difference(sum(interval) / 2, interval), 0.1) == words


def test_a_plan_gives_the_textbook_size_and_refuses_points_for_shares(tmp_path):
    assert plan(PlanConfig(out=tmp_path)) == {"trials_per_policy": 408}
    with pytest.raises(InputError, match="ten points"):
        plan(PlanConfig(effect=10, out=tmp_path))


def test_a_baseline_too_high_to_gain_the_threshold_is_sized_for_losing_it():
    results = [Result(policy=name, success=trial > 0) for name in "ab" for trial in range(20)]
    assert compare(results, 0.1)[0].trials_needed == trials_needed(0.95, -0.1)


def test_names_are_printed_in_an_ascii_locale(tmp_path):
    (tmp_path / "t.csv").write_bytes("policy,success\nRé,1\n".encode())
    command = ["-m", "learning.trials", "report", tmp_path / "t.csv", "--out", tmp_path / "out"]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"R\\xe9: 100" in subprocess.check_output([sys.executable, *command], env=ascii_only)
