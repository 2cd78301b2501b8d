import json
import math
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest

from assets.errors import InputError
from sim.runs.folder import RunFolder
from sim.runs.report import Text


@dataclass(frozen=True)
class Cloth:
    density: float = 0.2


@dataclass(frozen=True)
class Config:
    out: Path = Path("runs/a")
    seed: int = 0
    device: str = "cpu"
    size: tuple[int, int] = (4, 3)
    cloth: Cloth = field(default_factory=Cloth)


def test_a_moved_run_resumes_on_another_device(tmp_path):
    with RunFolder.open(tmp_path / "a", Config()) as run:
        (run.path / "work").write_text("kept")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    with RunFolder.open(moved, Config(out=moved, device="cuda"), may_differ=["device"]):
        assert (moved / "work").read_text() == "kept"
    assert json.loads((moved / "config.json").read_text())["config"]["device"] == "cuda"


@pytest.mark.parametrize(
    ("changes", "digest", "message"),
    [
        ({"seed": 1, "cloth": Cloth(0.3)}, "ab", "seed was 0, now 1; cloth.density was 0.2"),
        ({}, "cd", "shirt.obj was ab, now cd"),
    ],
)
def test_a_different_run_is_refused_by_name_and_left_alone(tmp_path, changes, digest, message):
    RunFolder.open(tmp_path, Config(), identity={"shirt.obj": "ab"}).close()
    before = (tmp_path / "config.json").read_bytes()
    with pytest.raises(InputError, match=message):
        RunFolder.open(tmp_path, replace(Config(), **changes), identity={"shirt.obj": digest})
    assert (tmp_path / "config.json").read_bytes() == before
    RunFolder.open(tmp_path, Config(), identity={"shirt.obj": "ab"}).close()


def test_another_commands_run_is_refused(tmp_path):
    RunFolder.open(tmp_path, Cloth()).close()
    with pytest.raises(InputError, match="another command"):
        RunFolder.open(tmp_path, Config())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("thesis.tex", "", "not empty"),
        ("config.json", '{"layers": 12}', "not empty"),
        ("config.json", "[1", "not empty"),
        ("config.json", '{"clotheshorse_format_version": 2}', "version 2.*Upgrade"),
    ],
)
def test_a_foreign_or_newer_folder_is_refused_untouched(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        RunFolder.open(tmp_path, Config())
    assert [entry.name for entry in tmp_path.iterdir()] == [name]


def test_a_file_is_no_run_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot use"):
        RunFolder.open(tmp_path / "file", Config())


def test_a_run_killed_before_its_config_was_written_starts_again(tmp_path):
    (tmp_path / ".lock").touch()
    (tmp_path / ".config.json.draft").write_text("{")
    RunFolder.open(tmp_path, Config()).close()
    assert {entry.name for entry in tmp_path.iterdir()} == {".lock", "config.json"}


HOLDER = """
import dataclasses, sys
from sim.runs.folder import RunFolder

run = RunFolder.open(sys.argv[1], dataclasses.make_dataclass("Cloth", ["density"])(0.2))
print("open", flush=True)
sys.stdin.read()
"""


def test_the_lock_holds_until_its_process_is_killed(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, tmp_path],
        cwd=Path(__file__).parents[3],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as holder:
        assert holder.stdout.readline() == b"open\n"
        with pytest.raises(InputError, match="Another process"):
            RunFolder.open(tmp_path, Cloth())
        holder.kill()
    RunFolder.open(tmp_path, Cloth()).close()


def test_summary_is_strict_json_and_the_report_lists_the_settings(tmp_path):
    with RunFolder.open(tmp_path, Config()) as run:
        summary = run.write_summary({"episodes": np.int64(3), "s2": math.nan})
        report = run.write_report("Run", [Text("Note", "tröja")])
    assert json.loads(summary.read_text()).items() >= {"episodes": 3, "s2": None}.items()
    page = report.read_text(encoding="utf-8")
    assert "tröja" in page
    assert "<td>cloth.density</td><td>0.2</td>" in page


def test_a_uri_is_refused_and_makes_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="not a URI"):
        RunFolder.open(Path("s3://bucket/run"), Config())
    assert not list(tmp_path.iterdir())
