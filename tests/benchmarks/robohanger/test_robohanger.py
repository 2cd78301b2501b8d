import subprocess
import sys

import numpy as np
import pytest
import torch

from assets.errors import InputError
from benchmarks.robohanger.__main__ import benchmark
from benchmarks.robohanger.config import RoboHangerConfig
from benchmarks.robohanger.tables import tabulate
from benchmarks.studies.rows import read_rows, write_rows
from learning import torch_device
from sim.runs.statistics import Rate, difference, paired_difference
from sim.scene_config import SceneConfig
from sim.wardrobe import Wardrobe


def test_a_run_trains_on_equal_data_and_tests_on_equal_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(torch_device, "thread_count", lambda: 1)
    torch.set_num_threads(1)
    small = {"episodes": 2, "training_episodes": 4, "steps": 3, "edge_length": 0.04}
    summary = benchmark(RoboHangerConfig(out=tmp_path, only=("il", "value-maps"), **small))
    assert [row["Method"] for row in summary["tables"]["methods"]] == ["Value maps", "IL"]
    training = summary["tables"]["training"]
    assert [(row["Scripted episodes"], row["Own episodes"]) for row in training] == [(2, 2), (4, 0)]
    ours, theirs = (read_rows(tmp_path / f"rows/{name}.csv") for name in ("value-maps", "il"))
    assert all((ours[key] == theirs[key]).all() for key in ("seed", "garment", "hanger"))
    for name in ("methods.md", "methods.csv", "methods.tex", "robohanger.png"):
        assert (tmp_path / "tables" / name).exists()


def test_s2_is_among_first_successes_and_only_equal_starts_are_paired(tmp_path):
    numbers = np.arange(10)
    for name, seeds, hung in (("value-maps", numbers, 6), ("il", numbers, 4), ("act", -numbers, 4)):
        outcomes = {"s1": numbers < 8, "success": numbers < 7, "hung": numbers < hung}
        labels = {"episode": numbers, "seed": seeds, "fault": numbers == 9}
        write_rows(tmp_path / f"{name}.csv", labels | outcomes)
    first, paired, unpaired = tabulate(tmp_path)["methods"].rows
    assert first[1:] == (10, Rate(8, 10), Rate(7, 8), Rate(7, 10), Rate(6, 10), None, 1)
    assert paired[6] == paired_difference(numbers < 4, numbers < 6)
    assert unpaired[6] == difference(Rate(4, 10), Rate(6, 10))


def test_a_seed_draws_the_same_hanger_within_its_kind():
    mixed, *kinds = (
        Wardrobe(SceneConfig(hanger_kind=kind, edge_length=0.04))
        for kind in (None, "straight-crossbar-smooth", "straight-open-smooth")
    )
    for seed in range(50):
        assert mixed.draw(seed, 0).hanger.name in [each.draw(seed, 0).hanger.name for each in kinds]
    with pytest.raises(InputError, match="Choose from: stepped-crossbar-rough"):
        Wardrobe(SceneConfig(hanger_kind="rough"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"only": ("dp",)}, "Choose from"),
        ({"only": ("il",), "publish": True}, "every row"),
        ({"verify": True, "publish": True}, "either"),
        ({"training_episodes": 2}, "at least 3"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        RoboHangerConfig(**settings)


def test_the_published_tables_follow_from_the_committed_rows_without_the_simulator(tmp_path):
    code = (
        "import runpy, sys; runpy.run_module('benchmarks.robohanger', run_name='__main__');"
        "assert not {'torch', 'quadrants'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "--verify", "--out", tmp_path], check=True)
    assert (tmp_path / "tables/hangers.tex").exists()
