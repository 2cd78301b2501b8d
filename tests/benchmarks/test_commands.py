import json
import subprocess
import sys

import pytest
import trimesh

from assets.errors import InputError
from assets.procedural.garments import make_garment
from benchmarks import own_solver
from benchmarks.compare import CompareConfig, compare
from benchmarks.convergence import ConvergenceConfig, measure_convergence
from benchmarks.drag_scene import DragScene
from sim.task.store import EpisodeStore


def run(command, out, *flags):
    subprocess.run(
        [sys.executable, "-m", f"benchmarks.{command}", "--out", out, *flags], check=True
    )
    assert (out / "report.html").exists()
    return json.loads((out / "summary.json").read_text())


def test_our_solver_gets_the_drag_scene_right():
    garment = make_garment(0)
    scene = DragScene(garment.vertices, garment.faces)
    assert scene.measure(own_solver.run(scene)).correct


def test_cloth_speed_divides_our_speed_by_the_peers(tmp_path):
    pytest.importorskip("mujoco")
    garment = make_garment(0)
    trimesh.Trimesh(garment.vertices * 100, garment.faces).export(tmp_path / "shirt.obj")
    flags = ("--mesh", tmp_path / "shirt.obj", "--peers", "mujoco", "--repeats", "1")
    summary = run("cloth_speed", tmp_path / "run", *flags)
    ours, peer = (summary["solvers"][name]["speed"] for name in ("clotheshorse", "mujoco"))
    assert summary["ratio_to_best_peer"] == pytest.approx(ours / peer)
    assert (summary["vertices"], summary["crossings"]) == (len(garment.vertices), 0)


def test_convergence_pairs_its_three_settings(tmp_path):
    measure_convergence(ConvergenceConfig(out=tmp_path, episodes=1, refinement=1.2))
    summary = json.loads((tmp_path / "summary.json").read_text())
    for name in ("half_step", "finer_mesh"):
        assert (
            summary[name]["success_change"]
            == summary[name]["success"] - summary["default"]["success"]
        )
    assert summary["default"]["crossed_hanger"] == 0


def test_compare_writes_both_tests(tmp_path):
    summary = run("compare", tmp_path, "19/30", "8 / 30")
    assert summary["fisher_p"] == pytest.approx(0.0089, abs=5e-5)
    assert summary["p_first_better"] > 0.99
    assert summary["first"]["interval"] == pytest.approx([0.455, 0.781], abs=5e-4)


def test_compare_pairs_runs_only_if_their_seeds_agree(tmp_path):
    for name, first_seed, successes in (("a", 0, 8), ("b", 0, 5), ("c", 100, 5)):
        EpisodeStore(tmp_path / name / "episodes").append(
            [
                {"episode": at, "seed": first_seed + at, "success": at < successes}
                for at in range(10)
            ]
        )
    paired, apart, counted = (
        compare(CompareConfig(first=str(tmp_path / "a"), second=str(other), out=tmp_path / "out"))
        for other in (tmp_path / "b", tmp_path / "c", "5/10")
    )
    assert paired["mcnemar_p"] == pytest.approx(2 / 2**3)
    assert paired["difference"]["interval"] != apart["difference"]["interval"]
    assert apart == counted
    with pytest.raises(InputError, match="have no hung"):
        compare(CompareConfig(first=str(tmp_path / "a"), second="1/2", outcome="hung"))
    EpisodeStore(tmp_path / "trials").append(
        [{"episode": at, "policy": name, "success": True} for at, name in enumerate("AB")]
    )
    with pytest.raises(InputError, match="several policies"):
        compare(CompareConfig(first=str(tmp_path / "trials"), second="1/2"))


@pytest.mark.parametrize("rate", ["0.63", "31/30", "0/0", "-1/5", "1/10000000000"])
def test_compare_refuses_what_is_no_count(rate, tmp_path):
    with pytest.raises(InputError):
        compare(CompareConfig(first=rate, second="1/2", out=tmp_path))
