import json

import pytest

from assets.errors import InputError
from real.cell_file import load_cell
from real.checkups import Clinic
from real.doctor import DoctorConfig, doctor
from real.emulators.launch import emulate
from real.emulators.so101 import TORQUE
from real.emulators.start_world import StartWorld

for library in ("cv2", "bleak", "rustypot", "rtde_receive"):
    pytest.importorskip(library)


def problems(emulation, names, calibration=None):
    calibration = emulation.calibration if calibration is None else calibration
    clinic = Clinic(emulation.cell, emulation.clock, calibration, emulated=True)
    return {name: " ".join(each.problems) for name, each in clinic.examine(names, 0.2)}


def test_a_sound_cell_passes(tmp_path):
    doctor(DoctorConfig(names=("head", "left_gripper"), emulate=True, seconds=0.2, out=tmp_path))
    checks = json.loads((tmp_path / "summary.json").read_text())["checks"]
    assert list(checks) == ["the cell file", "head", "left_gripper"]
    assert "the table at 0.0 mm" in checks["head"]["facts"][-1].replace("-", "")
    with pytest.raises(InputError, match="Choose from: left"):
        doctor(DoctorConfig(names=("lef",), emulate=True, out=tmp_path))


def test_each_ailing_device_is_named_with_its_fix_and_nothing_is_enabled():
    with emulate(load_cell("peg"), StartWorld) as emulation:
        emulation.world.set("arm", "temperature", [30, 30, 60, 30, 30, 30])
        found = problems(emulation, ["arm"])
        emulation.device("leader").silence()
        emulation.clock.patience = lambda seconds: 0.05  # Only silence is waited for so briefly.
        found |= problems(emulation, ["leader"])
        assert "shoulder_pan (id 1) does not answer" in found["leader"]
        assert "elbow_flex is nearly too hot" in found["arm"]
        assert emulation.device("arm").register(1, TORQUE) == 0


def test_missing_calibrations_and_a_pendant_in_local_mode_are_found():
    with emulate(load_cell("air"), StartWorld) as emulation:
        emulation.device("hanger_arm").stage("remote_control", False)
        found = problems(emulation, ["hanger_arm", "hanger", "leader"], {})
    assert "Remote Control" in found["hanger_arm"]
    assert "real.calibrate hanger" in found["hanger"]
    assert "real.calibrate gello" in found["leader"]
