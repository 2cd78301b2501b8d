import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from real.calibration import read_calibration, update_calibration
from real.cell_file import EXAMPLES, load_cell
from real.emulators.launch import emulate
from real.safety import SafetySection
from real.session import choose_cell
from real.tasks import Layout
from sim.task.air_station import HANGER_ARM, SHIRT_ARM
from sim.task.arm_pair import UR5E_PAIR

TABLE = (EXAMPLES / "table.toml").read_text()


def load(folder, text):
    (folder / "cell.toml").write_bytes(text.encode())
    return load_cell(folder / "cell.toml")


@pytest.mark.parametrize(
    ("example", "name", "arm"),
    [
        *((cell, "left", UR5E_PAIR.arms[0]) for cell in ("table", "table_control")),
        *((cell, "right", UR5E_PAIR.arms[1]) for cell in ("table", "table_control")),
        ("air", "hanger_arm", HANGER_ARM),
        ("air", "shirt_arm", SHIRT_ARM),
    ],
)
def test_the_examples_arms_stand_where_the_simulated_ones_do(example, name, arm):
    mounted = load_cell(example).devices[name].arm()
    np.testing.assert_allclose(mounted.X_world_base, arm.X_world_base, atol=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "base_position",
            "base_postion",
            r"devices.left.base_postion is not a key.*base_position\?",
        ),
        ("[observations]", "[observation]", r"observation is not a key.*observations\?"),
        ('135 deg"', '135 mm"', "devices.left.base_rotation = .*'mm' is the wrong unit"),
        ('"0, 0, 135 deg"', "[0, 0, 135]", r"devices.left.base_rotation = .*a unit \(rad, deg"),
        ('135 deg"', '13,5 deg"', "devices.left.base_rotation = .*decimal point"),
        ('"0, 0, 135 deg"', '"0, 135 deg"', "devices.left.base_rotation = .*at least 3"),
        ("slave = 11", 'stroke = "82.9 m"', "devices.left_gripper.stroke = '82.9 m'.*0.083"),
        ("slave = 11", 'stroke = "1e999 m"', "devices.left_gripper.stroke"),
        ('address = "192.0.2.11"', "", "devices.left.address is missing"),
        ('"ur5e"', '"ur5"', r"devices.left.kind is unknown.*ur5e\?"),
        ('"head.depth"', '"haed.depth"', r"observations.height names no device.*head\?"),
        ('"left", ', '"right", ', "state names a device twice"),
        ('"realsense"', '"realsense"\nmounted_on = "Left"', r"head.mounted_on names no.*left\?"),
        ("format_version = 1", "format_version = 2", "format_version = 2"),
        ("[devices.head]", '[safety]\nmax_step = "10 rad"\n[devices.head]', "safety.max_step"),
        ("[devices.head]", "[devices.head", r"not TOML.*The line is: \[devices.head$"),
        ('"ur5e"', "\u201cur5e\u201d", "line 12.*straight quotes"),
        ('# hanger = "', 'hanger = "C:\\Users\\', "line 6.*paths with /"),
        ('"192.0.2.11"', "192.0.2.11", "line 13.*in quotes"),
        ('"000000000001"', "12345", "head.serial = 12345: write it in quotes"),
        ("-0.55, 0.8, 0.5 m", "-550, 800, 500 m", "left.base_position = .*beyond 5 m"),
        ("135 deg", "135 rad", "left.base_rotation = .*beyond a whole turn"),
        ("height =", 'infared = "head.infrared"\nheight =', "infared must be called infrared"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    assert old in TABLE
    with pytest.raises(InputError, match=message):
        load(tmp_path, TABLE.replace(old, new, 1))


def test_a_file_as_windows_saves_it_reads_the_same(tmp_path):
    cell = load(tmp_path, "\ufeff" + TABLE.replace("\n", "\r\n").replace('"ur5e"', '"UR5e"'))
    assert cell.devices == load_cell("table").devices


@pytest.mark.parametrize("position", ["\u22120.55, 0.8, 0.5\u00a0M", "-0.55 m, 80 cm, 500 mm"])
def test_a_list_as_people_paste_it_reads_the_same(tmp_path, position):
    cell = load(tmp_path, TABLE.replace("-0.55, 0.8, 0.5 m", position))
    assert cell.devices["left"].base_position == pytest.approx((-0.55, 0.8, 0.5))


def test_two_devices_cannot_be_at_one_address(tmp_path):
    cell = load(tmp_path, TABLE.replace("192.0.2.12", "192.0.2.11 "))
    with pytest.raises(InputError, match="left and right have the same address"):
        choose_cell(cell.path, emulated=True)
    assert choose_cell("table_control", emulated=True).devices["left_gripper"].links()


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.floats(0, 0.5))
def test_any_unit_gives_the_same_length(metres):
    for text in (f"{metres!r} m", f"{100 * metres!r}cm", f" {1000 * metres!r} mm "):
        assert SafetySection(arm_clearance=text).arm_clearance == pytest.approx(metres)


def test_state_must_fit_the_task(tmp_path):
    with pytest.raises(InputError, match="ur5e, gripper, ur5e, gripper"):
        Layout(load(tmp_path, TABLE.replace('"left", "left_gripper"', '"left_gripper", "left"')))


@pytest.mark.parametrize("name", [None, "air", EXAMPLES / "peg.toml"])
def test_hardware_needs_a_cell_file_of_ones_own(name):
    with pytest.raises(InputError, match="--emulate, or --cell"):
        choose_cell(name, emulated=False)


def test_under_emulation_no_address_of_the_file_is_left(tmp_path):
    tables = [(EXAMPLES / f"{name}.toml").read_text() for name in ("air", "peg", "table_control")]
    others = [
        re.sub(
            r'(\[devices\.|(?:mounted_on|follows|gripper) = ")',
            rf"\1o{at}",
            text[text.index("[devices.") :].split("[safety]")[0],
        )
        for at, text in enumerate(tables[1:])
    ]
    cell = load(tmp_path, "\n".join([tables[0], *others]))
    with emulate(cell) as emulation:
        for name, section in cell.devices.items():
            (link,) = section.links().values()
            assert link not in repr(emulation.cell.devices[name])
        assert emulation.cell.devices["hanger_arm"].address.startswith("127.")


def test_a_run_keeps_each_version_of_its_cell(tmp_path):
    cell = load(tmp_path, TABLE)
    for _ in range(2):
        cell.copy_to(tmp_path / "run")
    update_calibration(cell.calibration_path, "head", {"size": [4, 3]})
    cell.copy_to(tmp_path / "run")
    copies = [load_cell(path) for path in tmp_path.glob("run/cells/*/cell.toml")]
    assert [each.devices for each in copies] == [cell.devices] * 2
    assert sorted(len(read_calibration(each.calibration_path)) for each in copies) == [0, 1]


def test_calibrating_one_thing_keeps_the_rest(tmp_path):
    path = tmp_path / "cell.calibration.json"
    assert read_calibration(path) == {}
    update_calibration(path, "head", {"size": np.array([4, 3])})
    update_calibration(path, "head", {"lens": None})
    update_calibration(path, "leader", {"offsets": [1.0]})
    assert read_calibration(path) == {
        "head": {"size": [4, 3], "lens": None},
        "leader": {"offsets": [1.0]},
    }
    path.write_text("[]")
    with pytest.raises(InputError, match="not a calibration file"):
        read_calibration(path)
