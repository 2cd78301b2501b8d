import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.sim.sensors.sensor_scenes import (
    flat_shirt,
    hanger_poses,
    read_all_sensors,
    read_two_shirts,
)

NO_DEVICE = 77
CHILD = f"""
import sys
import numpy as np
from assets.errors import InputError
from sim.device import start_device
try:
    start_device(sys.argv[1], threads=int(sys.argv[2]))
except InputError:
    sys.exit({NO_DEVICE})
from sensor_scenes import read_two_shirts
np.savez(sys.argv[3], **read_two_shirts())
"""


def read_in_subprocess(device, threads, tmp_path):
    path = tmp_path / f"{device}-{threads}.npz"
    command = [sys.executable, "-c", CHILD, device, str(threads), path]
    result = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    if result.returncode == NO_DEVICE and device == "vulkan":
        pytest.skip("No Vulkan device.")
    assert result.returncode == 0, result.stderr
    return dict(np.load(path))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_env_is_untouched_by_its_batch_and_by_broken_neighbours():
    vertices, faces = flat_shirt(0)
    torn = vertices.copy()
    torn[::7], torn[1::50] = np.inf, 7.9
    meshes = [(vertices * np.nan, faces), (vertices * 1e30, faces), (torn, faces)]
    meshes += [flat_shirt(0), flat_shirt(0), flat_shirt(1)]
    poses = hanger_poses(6)
    poses[0], poses[1], poses[2, :3, :3] = np.nan, np.inf, np.nan
    batch = read_all_sensors(meshes, poses, [0, 0, 0, 0, 0, 1])
    alone = read_all_sensors(meshes[5:], poses[5:], [1])
    for name, values in batch.items():
        assert np.isfinite(values).all(), name
        np.testing.assert_array_equal(values[5], alone[name][0], name)
        np.testing.assert_array_equal(values[3], values[4], name)
    assert not any(batch[name][:2].any() for name in ("masks", "coverage", "counts"))


def test_the_thread_count_changes_nothing(tmp_path):
    one, many = (read_in_subprocess("cpu", count, tmp_path) for count in (1, 5))
    for name, values in one.items():
        np.testing.assert_array_equal(values, many[name], name)


def test_vulkan_agrees_with_the_cpu(tmp_path):
    vulkan = read_in_subprocess("vulkan", 1, tmp_path)
    tolerances = {
        "depth": 1e-4,
        "heights": 1e-4,
        "tops": 1e-5,
        "hits": 1e-5,
        "colour": 2,
        "draft": 2,
    }
    for name, values in read_two_shirts().items():
        differs = np.abs(values.astype(float) - vulkan[name]) > tolerances.get(name, 0)
        assert differs.mean() < 1e-3, name
