import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text()
    for package in PROJECT["tool"]["mypy"]["packages"]
    for path in sorted((ROOT / package).rglob("*.py"))
}
COMMANDS = [
    module.removesuffix(".__main__")
    for module, source in SOURCES.items()
    if '__name__ == "__main__"' in source and module != "real.remote"  # Our own child process.
]
OPTIONAL = {
    "baselines": {"diffusers", "lerobot", "stable_baselines3", "torchvision"},
    "benchmarks": {"mujoco", "newton", "warp"},
    "lerobot": {"av", "datasets", "lerobot"},
    "peg": {"mujoco"},
    "perception": {"cv2", "torchvision", "transformers"},
    "ray": {"ray"},
    "realsense": {"pyrealsense2"},
    "robot": {"bleak", "cv2", "rtde_control", "rtde_receive", "serial"},
    "servos": {"rustypot"},
    "viewer": {"viser"},
}
"""What each extra lets us import."""
ALL_OPTIONAL = set().union(*OPTIONAL.values())
HEAVY = {"matplotlib", "pandas", "quadrants", "statsmodels", "tensorboard", "torch", "trimesh"}

WITHOUT = """
import contextlib, io, json, runpy, sys

missing, envs, lines = json.loads(sys.argv[1])
sys.modules.update(dict.fromkeys(missing))
import gymnasium, sim

for name in envs:
    env = gymnasium.make(name, threads=1, edge_length=0.04)
    observation, _ = env.reset(seed=0)
    env.step(observation["state"] if "state" in observation else env.action_space.sample())
errors = []
for line in lines:
    sys.argv = line
    with contextlib.redirect_stderr(io.StringIO()) as error, contextlib.suppress(SystemExit):
        runpy.run_module(line[0], run_name="__main__", alter_sys=True)
    errors.append(error.getvalue())
print(json.dumps(errors))
"""


def in_a_new_process(*args, cwd=ROOT):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "NO_COLOR": "1"}
    command = [sys.executable, "-P", *args]
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def test_help_loads_no_heavy_library():
    loaded = in_a_new_process("tests/command_lines.py", *COMMANDS)
    assert {*COMMANDS, "learning.train act", "learning.trials run --env PegInsert-v0"} <= {*loaded}
    heavy = {line: (HEAVY | ALL_OPTIONAL) & set(names) for line, names in loaded.items()}
    assert {line: names for line, names in heavy.items() if names} == {}


def test_each_library_is_asked_for_with_an_extra_that_has_it():
    assert OPTIONAL.keys() == PROJECT["project"]["optional-dependencies"].keys()
    calls = re.findall(r'import_extra\(\s*f?"(\w+)[^"]*",\s*"(\w+)"', "".join(SOURCES.values()))
    assert {library for library, _ in calls} == ALL_OPTIONAL
    assert [(name, extra) for name, extra in calls if name not in OPTIONAL[extra]] == []


RECORDINGS = str(ROOT / "tests/fixtures/recordings-v1")
CLOTH_ENVS = ["HangerInsert-v0", "HangerInsertControl-v0", "HangerInsertAir-v0"]


@pytest.mark.parametrize(
    ("missing", "envs", "lines"),
    [
        (
            ALL_OPTIONAL,
            CLOTH_ENVS,
            {
                "peg": ["sim.generate", "--env", "PegInsert-v0"],
                "ray": ["sim.generate", "--ray", "local", "--garments", "1"],
                "viewer": ["sim.view"],
                "baselines": ["learning.train", "sac"],
                "lerobot": ["learning.dataset", "export", RECORDINGS, "--out", "export"],
                "robot": ["real.calibrate", "board"],
            },
        ),
        # `baselines` brings LeRobot without these.
        ({"av"}, [], {"lerobot": ["learning.dataset", "export", RECORDINGS, "--out", "export"]}),
    ],
    ids=["no extra", "half of LeRobot"],
)
def test_cloth_needs_no_extra_and_all_else_names_its_own(missing, envs, lines, tmp_path):
    job = json.dumps([list(missing), envs, list(lines.values())])
    errors = in_a_new_process("-c", WITHOUT, job, cwd=tmp_path)
    for extra, error in zip(lines, errors, strict=True):
        assert f"uv sync --extra {extra} " in error
