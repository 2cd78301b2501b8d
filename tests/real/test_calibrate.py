import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from real.calibrate import CalibrateConfig, calibrate
from real.calibrating.board import Board, Corners
from real.calibrating.hand_eye import solve_hand_eye
from real.calibrating.run import measure, rehearsal
from real.calibrating.so101 import from_encoders
from real.calibrating.table import fit_table
from real.calibration import read_calibration
from real.cell_file import load_cell
from real.drivers.gello import within_half_turn
from real.drivers.stream import Lens
from real.emulators.rehearsal import X_FLANGE_CAMERA
from real.perception.plane import table_inverse_depth
from sim.task.camera import head_camera
from tests.device_bench import write_cell

for library in ("cv2", "bleak", "rustypot", "rtde_receive"):
    pytest.importorskip(library)

UR5E = {"kind": "ur5e", "address": "unplugged", "base_rotation": "0, 0, 135 deg"}
DEVICES = {
    "left": UR5E | {"base_position": "-0.55, 0.8, 0.5 m"},
    "head": {"kind": "zed", "serial": "0", "depth": True},
    "wrist": {"kind": "usb-camera", "path": "unplugged", "mounted_on": "left"},
    "gello": {"kind": "gello", "port": "unplugged", "follows": "left"},
    "hanger": {"kind": "hanger", "address": "unplugged"},
    **{name: {"kind": "so101", "port": "unplugged"} for name in ("blue", "red")},
}


@pytest.fixture(scope="module")
def sitting(tmp_path_factory):
    with rehearsal(load_cell(write_cell(tmp_path_factory.mktemp("cell"), DEVICES)), 0) as sitting:
        yield sitting


def step(sitting, which, **flags):
    return measure(sitting, CalibrateConfig(step=which, **flags))


def changed(sitting, name, **settings):
    devices = {**sitting.cell.devices, name: sitting.cell.devices[name].model_copy(update=settings)}
    return replace(sitting, cell=replace(sitting.cell, devices=devices))


def pose(rotation=(0, 0, 0), position=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(rotation).as_matrix(), position
    return matrix


def test_a_fixed_camera_is_placed_though_the_board_was_printed_too_large(sitting):
    def ask(request, deed, *details):
        sitting.ask(request, deed, *details[:2], *(Board(square=0.036) for _ in details[2:]))

    measured = step(replace(sitting, ask=ask), "camera", name="head", poses=8)
    true = sitting.calibration["head"]["X_world_camera"]
    assert measured.entries["X_world_camera"] == pytest.approx(np.array(true), abs=1.5e-3)
    assert measured.findings["size of the board over its stated one"] == pytest.approx(
        36 / 35, 2e-3
    )


def test_a_wrist_camera_without_a_known_lens_gets_both(sitting):
    entries = step(sitting, "camera", name="wrist").entries
    assert entries["lens"]["intrinsics"] == pytest.approx([640, 640, 423.5, 239.5], abs=3)
    assert entries["X_flange_camera"] == pytest.approx(X_FLANGE_CAMERA, abs=5e-3)


def test_an_arm_is_located_by_the_camera(sitting):
    wrong = changed(sitting, "left", base_position=(-0.5, 0.7, 0.52), base_rotation=(0, 0.1, 2.0))
    lines = step(wrong, "arm", name="head", poses=6).findings["write under [devices.left]"]
    numbers = [float(each) for each in re.findall(r"-?\d+\.\d+", lines)]
    assert numbers[:3] == pytest.approx([-0.55, 0.8, 0.5], abs=3e-3)
    assert numbers[3:] == pytest.approx([0, 0, 135], abs=0.3)


def test_poses_that_turn_about_one_axis_are_refused():
    flanges = np.array([pose((0, 0, turn), (turn, 0, 0)) for turn in np.linspace(0, 1, 8)])
    views = 8 * [Corners(np.zeros((12, 3)), np.zeros((12, 2)))]
    with pytest.raises(InputError, match="two axes"):
        solve_hand_eye(views, flanges, Lens((600, 600, 320, 240)))


def test_the_table_levels_a_camera_but_does_not_hide_a_wrong_base(sitting, capsys):
    true = np.array(sitting.calibration["head"]["X_world_camera"])

    def level(error):
        entry = sitting.calibration["head"] | {"X_world_camera": (error @ true).tolist()}
        return step(replace(sitting, calibration={"head": entry}), "table", name="head")

    levelled = level(pose((0.008, -0.006, 0), (0, 0, 0.002))).entries["X_world_camera"]
    assert levelled[2] == pytest.approx(true[2], abs=1e-4)
    with pytest.raises(InputError, match="table is at 40 mm"):
        level(pose(position=(0, 0, 0.04)))
    assert 'base_position = "-0.5500, 0.8000, 0.4600 m"' in capsys.readouterr().out


def test_things_on_the_table_do_not_tilt_it():
    camera = head_camera()
    depth = 1 / table_inverse_depth(camera).clip(0.2)
    depth[230:290, 200:300] *= 0.9
    plane = fit_table(depth + np.random.default_rng(0).normal(0, 0.002, depth.shape), camera)
    assert abs(plane.centre[2]) < 3e-4 and plane.tilt < 2e-3


def test_a_gellos_offsets_are_not_snapped_and_a_wrong_sign_is_named(sitting):
    entries, true = step(sitting, "gello").entries, sitting.calibration["gello"]
    assert abs(within_half_turn(np.subtract(entries["offsets"], true["offsets"]))).max() < 2e-3
    assert entries["squeezed"] == pytest.approx(true["squeezed"], abs=2e-3)
    with pytest.raises(InputError, match=r"Joint 3 .* `signs`"):
        step(changed(sitting, "gello", signs=(1,) * 6), "gello")


def test_covering_each_sensor_finds_its_byte(sitting):
    entries = step(sitting, "hanger").entries
    assert entries["order"] == sitting.calibration["hanger"]["order"]
    assert entries["bare"] == sitting.calibration["hanger"]["bare"]
    for covered, cause in ((None, "no byte changed"), (0, "an earlier sensor's byte")):

        def ask(request, deed, name, sensor=None, covered=covered):
            sitting.ask(request, deed, name, covered if sensor else sensor)

        with pytest.raises(InputError, match=f"second_inner was covered, {cause}"):
            step(replace(sitting, ask=ask), "hanger")


def test_an_so101_reads_the_same_angles_by_its_new_calibration(sitting, tmp_path):
    sitting = changed(sitting, "blue", lerobot_file=tmp_path / "robots" / "blue.json")
    (tmp_path / "robots").mkdir()
    for name in ("blue.json", "blue.json.1.old"):
        (tmp_path / "robots" / name).write_text(f"was {name}")
    entries = step(sitting, "so101", name="blue").entries
    kept = [path.read_text() for path in sorted(tmp_path.glob("robots/*.old"))]
    assert kept == ["was blue.json.1.old", "was blue.json"]
    assert entries != sitting.calibration["blue"]
    assert json.loads((tmp_path / "robots" / "blue.json").read_text()) == entries["motors"]
    with sitting.open("blue") as arm:
        assert arm.read()["position"] == pytest.approx(
            [1.92, 1.745, 1.69, 1.658, 2.841, 1.745], 2e-3
        )


def test_nothing_is_written_to_an_so101_until_every_joint_is_right(sitting):
    def ask(request, deed, *details):
        sitting.ask(request, *(("wait",) if deed == "sweep" else (deed, *details)))

    with pytest.raises(InputError, match="shoulder_pan went through only 0% of its range"):
        step(replace(sitting, ask=ask), "so101", name="red")
    with sitting.open("red"):
        pass


@pytest.mark.parametrize("middle", [0, 65, 2047, 4095])
def test_an_offset_always_fits_its_register(middle):
    encoders = (middle + np.outer([0, -1200, 1200], np.ones(6, int))) % 4096
    assert abs(from_encoders(encoders).column("homing_offset")).max() <= 2047
    with pytest.raises(InputError, match="not near its middle"):
        from_encoders(np.vstack([encoders, (encoders[:1] + 2040) % 4096]))


def test_a_rehearsal_saves_in_its_run_folder_alone(tmp_path):
    cell = write_cell(tmp_path, {"hanger": DEVICES["hanger"]})
    calibrate(CalibrateConfig(step="hanger", cell=str(cell), emulate=True, out=tmp_path / "run"))
    assert not load_cell(cell).calibration_path.exists()
    saved = read_calibration(tmp_path / "run" / "rehearsal.calibration.json")
    assert saved["hanger"]["order"] == [2, 0, 3, 1]
    calibrate(CalibrateConfig(step="board", out=tmp_path / "run"))
    page = re.search(rb"MediaBox \[ 0 0 ([\d.]+)", (tmp_path / "run" / "board.pdf").read_bytes())
    assert float(page[1]) / 72 * 25.4 == pytest.approx(7.5 * 35, abs=0.1)
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["step"] == "board"
    assert "35 mm" in (tmp_path / "run" / "report.html").read_text()
    with pytest.raises(InputError, match="your own cell"):
        calibrate(CalibrateConfig(step="hanger", cell="air", out=tmp_path / "run"))
