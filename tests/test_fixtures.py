"""Files that an earlier release wrote, and that every later one must open.

Never write them again to make a test pass. A new format gets a new fixture beside the old one.
"""

import lzma
from pathlib import Path

import numpy as np
import pytest
import torch

from assets import so101
from learning.imitation.loader import Loader
from learning.imitation.policy import ChunkPolicy
from learning.imitation.recordings import Recordings
from learning.value_maps.policy import ValueMapPolicy
from learning.value_maps.samples import Samples
from real.calibration import read_calibration
from real.cell_file import load_cell
from real.clock import WallClock
from real.drivers.gello import GelloCalibration
from real.drivers.hanger import HangerCalibration
from sim.task.store import EpisodeStore

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_store_of_primitives_opens_and_can_be_trained_on():
    store = EpisodeStore.find(FIXTURES / "primitives-v1")
    hung, failed = store.rows()
    assert (hung["episode"], hung["garment"], hung["hung"]) == (0, "shirt-0000", True)
    assert (failed["episode"], failed["s1"]) == (7, False)
    assert hung["height"].shape == (2, 128, 128) and hung["masks"].sum() == 6616
    assert hung["height"].sum() == pytest.approx(142.3817, abs=1e-3)
    assert np.isnan(failed["actions"][1]).all()
    samples = Samples(1, "improved")
    samples.add(store)
    assert len(samples) == 1


def test_a_control_recording_opens_and_can_be_trained_on():
    first, _ = EpisodeStore.find(FIXTURES / "recordings-v1").rows()
    assert (first["env"], first["rate"], first["steps"]) == ("PegInsert-v0", 30, 12)
    assert first["state"].names == so101.JOINT_NAMES and first["phase"].names[0] == "approach"
    assert first["state"].values.sum() == pytest.approx(-16.3599, abs=1e-3)
    assert (first["current"].values.sum(), first["wrist"].values.sum()) == (189, 14860957)
    recordings = Recordings.open([FIXTURES / "recordings-v1"], failures=True)
    assert [each["wrist"].shape for each in recordings.episodes(["wrist"])] == [(12, 48, 64, 3)] * 2


def test_a_checkpoint_opens_and_computes_what_it_did():
    policy = ValueMapPolicy.load(FIXTURES / "checkpoint-v1")  # Tiny, and untrained.
    ramp = torch.linspace(0, 1, 4 * 64 * 64).reshape(1, 4, 64, 64)
    means = [pair.first(ramp).mean().item() for pair in policy.networks.pairs]
    assert means == pytest.approx([-0.060971, -0.029189], abs=1e-4)
    row = next(EpisodeStore(FIXTURES / "primitives-v1").rows())
    action = policy({key: row[key][0] for key in ("height", "masks", "collar")} | {"stage": 0})
    assert action.shape == (4,) and (np.abs(action) <= 1).all()


@pytest.mark.parametrize(
    ("model", "outputs"),
    [("act", [3.5445, -3.9092, -6.3015]), ("diffusion", [3.3337, 5.2360, -6.6048])],
)
def test_a_chunk_policy_opens_and_computes_what_it_did(model, outputs, tmp_path):
    # The small profile, with the routes temporal and film. Its weights repeat, so that it packs.
    packed = (FIXTURES / "chunk-policies-v1" / f"{model}.safetensors.xz").read_bytes()
    (tmp_path / "policy.safetensors").write_bytes(lzma.decompress(packed))
    network = ChunkPolicy.load(tmp_path).network
    recordings = Recordings.open([FIXTURES / "recordings-v1"], failures=True)
    windows = Loader(recordings, network.blueprint, tmp_path).windows(np.array([11]), "cpu")
    assert network.outputs(windows, [0])[0, -1, :3].tolist() == pytest.approx(outputs, abs=2e-3)


def test_a_calibration_opens_with_its_cell_file():
    cell = load_cell(FIXTURES / "calibration-v1" / "cell.toml")
    entries = read_calibration(cell.calibration_path)
    drivers = {name: cell.devices[name].open(name, WallClock(), entries[name]) for name in entries}
    head, wrist = (drivers[name].calibration for name in ("head", "wrist"))
    assert np.array(head.X_world_camera)[:3, 3] == pytest.approx([0, -0.05, 0.62], abs=2e-3)
    assert np.array(wrist.X_flange_camera)[:3, 3] == pytest.approx([0.07, 0.01, 0.05], abs=5e-3)
    assert wrist.lens.intrinsics == pytest.approx([640, 640, 423.5, 239.5], abs=3)
    assert drivers["so101"].upper[:4] == pytest.approx(so101.UPPER_LIMITS[:4], abs=2e-3)
    assert GelloCalibration(**entries["gello"]).offsets[1] == pytest.approx(np.pi, abs=2e-3)
    assert HangerCalibration(**entries["hanger"]).order == (2, 0, 3, 1)
