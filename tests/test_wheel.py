import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["mypy"]["packages"]
USE = """
import sys
import sim
from learning.keypoints.detector import KeypointDetector
from learning.value_maps.policy import ValueMapPolicy
from real.cell_file import load_cell
from sim.runs.report import render_report

assert sim.__file__.startswith(sys.argv[1]), sim.__file__
KeypointDetector.load(), ValueMapPolicy.load(), load_cell("table"), render_report("Title", [])
"""


def test_the_wheel_has_every_file_and_works_outside_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    files = [path for package in PACKAGES for path in (ROOT / package).rglob("*.*")]
    needed = [path.relative_to(ROOT) for path in files if "__pycache__" not in path.parts]
    assert [path for path in needed if not (site / path).exists()] == []
    environment = os.environ | {"PYTHONPATH": str(site)}
    subprocess.run([sys.executable, "-c", USE, site], cwd=tmp_path, env=environment, check=True)
