import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

from real.cell_file import EXAMPLES
from real.device import Fault
from sim.task import air_task, peg_task

for library in ("lerobot", "cv2", "bleak", "rustypot", "rtde_receive"):
    pytest.importorskip(library)

PLUGIN = Path(__file__).parents[2] / "plugins" / "lerobot_robot_clotheshorse"


@pytest.fixture(scope="module", autouse=True)
def discovered(tmp_path_factory):
    """The distribution as pip would leave it, found by LeRobot's own search."""
    from lerobot.utils.import_utils import register_third_party_plugins

    site = tmp_path_factory.mktemp("site")
    name = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]["name"]
    shutil.copy(PLUGIN / f"{name}.py", site)
    (site / f"{name}-1.dist-info").mkdir()
    (site / f"{name}-1.dist-info" / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        register_third_party_plugins()


def parse(base, tmp_path, **fields):
    import draccus

    return draccus.decode(base, {"calibration_dir": str(tmp_path), "emulate": True, **fields})


def make_robot(tmp_path, **fields):
    from lerobot.robots import RobotConfig, make_robot_from_config

    return make_robot_from_config(parse(RobotConfig, tmp_path, **fields))


def test_the_so101_reports_current_in_lerobots_units_behind_the_limits(tmp_path):
    from lerobot.utils.feature_utils import build_dataset_frame, hw_to_dataset_features

    from learning.dataset.lerobot_state import joint_name, split_state, to_radians

    robot = make_robot(tmp_path, type="clotheshorse_so101", cell="peg")
    features = hw_to_dataset_features(robot.observation_features, "observation")
    with robot:
        seen = robot.get_observation()
        frame = build_dataset_frame(features, seen, "observation")
        assert frame["observation.images.wrist"].shape == robot.observation_features["wrist"]
        joints = [joint_name(key) for key in robot.action_features]
        parts = split_state(12, features["observation.state"]["names"], joints, ())
        assert list(parts) == ["state", "current"]
        state = to_radians(frame["observation.state"][None, :6], joints)
        assert state[0] == pytest.approx(peg_task.HOME, abs=2e-3)

        action = {key: seen[key] for key in robot.action_features}
        robot.send_action(action)
        sent = robot.send_action(action | {"shoulder_pan.pos": 90.0})
        assert sent["shoulder_pan.pos"] - seen["shoulder_pan.pos"] == pytest.approx(4.0, abs=0.1)
        with pytest.raises(Fault, match="finite"):
            robot.send_action(action | {"gripper.pos": np.nan})
        with pytest.raises(Fault):
            robot.send_action(action)
    assert not robot.is_connected
    with robot, pytest.raises(Fault, match=r"first gripper\.pos .* Bring the leader"):
        robot.send_action(action | {"gripper.pos": 100.0})


def test_a_gello_drives_the_ur5e(tmp_path):
    from lerobot.teleoperators import TeleoperatorConfig, make_teleoperator_from_config

    robot = make_robot(tmp_path, type="clotheshorse_ur5e", cell="air", fps=10)
    config = parse(TeleoperatorConfig, tmp_path, type="clotheshorse_gello", cell="air")
    with make_teleoperator_from_config(config) as gello, robot:
        assert gello.action_features == robot.action_features
        action = gello.get_action()
        assert list(action.values()) == pytest.approx([*air_task.HOME, 0.0], abs=2e-3)
        action["elbow.pos"] -= 0.05
        for _ in range(4):
            robot.send_action(action)
        seen = robot.get_observation()
        assert seen.keys() == robot.observation_features.keys()
        assert seen["elbow.pos"] == pytest.approx(action["elbow.pos"], abs=2e-3)
        assert seen["infrared.first_outer"] == air_task.UNCOVERED[3]


def test_hardware_needs_a_cell_of_ones_own_and_of_that_robot(tmp_path):
    with pytest.raises(ValueError, match="your own cell"):
        make_robot(
            tmp_path, type="clotheshorse_ur5e", cell=str(EXAMPLES / "air.toml"), emulate=False
        )
    with pytest.raises(ValueError, match="needs a cell with a ur5e"):
        make_robot(tmp_path, type="clotheshorse_ur5e", cell="peg")


def test_after_a_pause_the_arm_does_not_chase_a_leader_that_has_gone_far(tmp_path):
    with make_robot(tmp_path, type="clotheshorse_so101", cell="peg") as robot:
        action = {key: robot.get_observation()[key] for key in robot.action_features}
        robot.send_action(action)
        robot._station.clock.sleep(1.0)
        with pytest.raises(Fault, match="Bring the leader"):
            robot.send_action(action | {"shoulder_pan.pos": 90.0})


def test_colour_is_not_recorded_under_the_name_of_depth(tmp_path):
    robot = make_robot(tmp_path, type="clotheshorse_ur5e", cell="table_control")
    assert robot.cameras == {"head": "head"}


def test_the_import_gives_an_so101_its_zero_offsets_back(tmp_path, capsys):
    from learning.dataset.lerobot_state import to_radians

    text = (EXAMPLES / "peg.toml").read_text()
    text = text.replace('# lerobot_id = "my_follower"', 'zero_offsets = "0, 5, 0, 0, -30 deg"')
    (tmp_path / "lab.toml").write_text(text)
    with make_robot(tmp_path, type="clotheshorse_so101", cell=str(tmp_path / "lab.toml")) as robot:
        seen = robot.get_observation()
    assert "--zero-offsets 0 5 0 0 -30 " in capsys.readouterr().out
    recorded = np.array([[seen[key] for key in robot.action_features]])
    state = to_radians(recorded, peg_task.peg_task().names, (0, 5, 0, 0, -30))
    assert state[0] == pytest.approx(peg_task.HOME, abs=2e-3)
