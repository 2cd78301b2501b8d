from benchmarks.reach import ReachConfig, measure_reach


def test_each_freedom_adds_reach(tmp_path):
    summary = measure_reach(ReachConfig(out=tmp_path, pairs=40, spacing_mm=300))
    share = {key: regions["view"]["value"] for key, regions in summary.items()}
    assert share["upright, down"] < share["linear, down"] < share["linear, free"]
    assert share["upright, down"] < share["upright, free"] < share["linear, free"]
    assert (tmp_path / "reach.png").exists()
    assert (tmp_path / "report.html").exists()
