import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.so101 import JOINT_NAMES, LOWER_LIMITS, RADIANS_PER_COUNT, UPPER_LIMITS
from real.device import Fault
from real.drivers.so101_calibration import JointScale, So101Calibration
from real.drivers.so101_outline import so101_outline
from real.emulators.so101 import GOAL, MAX_POSITION, TORQUE
from sim.task.peg_task import HOME
from tests.device_bench import bench

pytest.importorskip("rustypot")

TABLES = {
    "arm": {"kind": "so101", "port": "unplugged"},
    "leader": {"kind": "so101-leader", "port": "unplugged", "follows": "arm0"},
}
POSE = np.array([0.3, -0.6, 0.9, -0.2, 1.4, 0.5])


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    with bench(tmp_path_factory.mktemp("cell"), TABLES, 20) as take:
        yield take


@pytest.fixture
def rig(take):
    return take("arm")


def test_reads_position_current_and_temperature_and_moves_nothing(rig):
    rig.set("position", POSE)
    rig.set("current", [0, 12, -40, 300, 1, 250])
    rig.set("temperature", [31, 44, 52, 30, 29, 60])
    with rig.driver() as arm:
        rig.clock.sleep(0.1)
        sample = arm.read()
    assert sample["position"] == pytest.approx(POSE, abs=RADIANS_PER_COUNT)
    assert sample["current"].tolist() == [0, 12, 40, 300, 1, 250]
    assert sample["temperature"].tolist() == [31, 44, 52, 30, 29, 60]
    assert [rig.emulator.register(servo, TORQUE) for servo in range(1, 7)] == [0] * 6


def test_torque_comes_on_where_the_arm_is_and_not_at_its_old_goals(rig):
    rig.set("position", POSE)
    with rig.driver() as arm:
        arm.enable()
        rig.clock.sleep(0.1)
        assert rig.emulator.register(6, TORQUE) == 1
        assert rig.sense("position") == pytest.approx(POSE, abs=RADIANS_PER_COUNT)
        arm.send(HOME)
        rig.clock.sleep(0.05)
        assert arm.read()["position"] == pytest.approx(HOME, abs=RADIANS_PER_COUNT)


def test_the_gripper_stays_in_its_range_with_half_its_torque(rig):
    with rig.driver() as arm:
        arm.enable()
        arm.send(np.append(HOME[:5], 3.0))
        assert rig.emulator.register(6, GOAL, 2) == rig.emulator.register(6, MAX_POSITION, 2)
        limits = [rig.emulator.register(6, *at) for at in ((16, 2), (48, 2), (28, 2), (36, 1))]
        assert limits == [500, 500, 250, 25]
        assert [rig.emulator.register(1, at) for at in (21, 23, 22, 18)] == [16, 0, 32, 0x0C]
        with pytest.raises(Fault, match="finite"):
            arm.send(np.full(6, np.nan))


def test_stopping_holds_the_joints_and_keeps_the_grip_through_enabling(rig):
    with rig.driver() as arm:
        arm.enable()
        arm.send(np.append(POSE[:5], -0.1))
        grip = rig.emulator.register(6, GOAL, 2)
        arm.stop()
        arm.enable()
        assert rig.emulator.register(6, GOAL, 2) == grip
        rig.clock.sleep(0.1)
    assert rig.sense("position")[:5] == pytest.approx(HOME[:5], abs=RADIANS_PER_COUNT)
    assert rig.emulator.register(2, TORQUE) == 1


def test_it_goes_limp_only_when_asked(rig):
    with rig.driver(limp_when_closed=True) as arm:
        arm.enable()
    assert rig.emulator.register(2, TORQUE) == 0


def test_a_lost_reply_is_asked_for_again_and_counted(rig):
    with rig.driver() as arm:
        rig.emulator.drop_replies(4, 2)
        rig.clock.sleep(0.2)
        arm.check()
        assert arm.bus.losses == 1


def test_a_run_of_lost_replies_names_the_servo_and_latches(rig):
    with rig.driver(retries=1) as arm:
        rig.emulator.drop_replies(4, 3)
        rig.clock.sleep(0.2)
        with pytest.raises(Fault, match=r"wrist_flex \(id 4\) does not answer"):
            arm.read()
        arm.recover()
        assert arm.read()["position"] == pytest.approx(HOME, abs=RADIANS_PER_COUNT)


def test_an_overload_is_decoded(rig):
    with rig.driver() as arm:
        rig.emulator.raise_alarm(6, 32)
        rig.clock.sleep(0.02)
        with pytest.raises(Fault, match=r"gripper reports an overload.*power off and on"):
            arm.check()


def test_heat_is_a_fault_but_one_hot_reading_is_not(rig):
    with rig.driver() as arm:
        rig.set("temperature", [30, 30, 150, 30, 30, 30])
        rig.clock.sleep(1 / 60)
        rig.set("temperature", [30] * 6)
        rig.clock.sleep(0.1)
        arm.check()
        rig.emulator.overheat(2)
        rig.clock.sleep(0.04)
        with pytest.raises(Fault, match="shoulder_lift has overheated, at 75"):
            arm.check()


@pytest.mark.parametrize("turns", [1, -1])
def test_a_counted_turn_is_refused(rig, turns):
    rig.emulator.wind(5, turns)
    with pytest.raises(Fault, match=r"wrist_roll reads .* outside 0 to 4095"), rig.driver():
        pass


def test_lerobots_file_is_found_by_id(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LEROBOT_CALIBRATION", str(tmp_path))
    path = tmp_path / "robots" / "so_follower" / "blue.json"
    with pytest.raises(Fault, match=r"blue\.json"):
        rig.driver({}, lerobot_id="blue")
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(rig.entry["motors"], indent=4), "utf-8-sig", newline="\r\n")
    with rig.driver({}, lerobot_id="blue") as arm:
        assert arm.read()["position"] == pytest.approx(HOME, abs=RADIANS_PER_COUNT)


def test_another_arms_calibration_or_none_is_refused(rig):
    rig.entry["motors"]["elbow_flex"]["homing_offset"] += 1
    with pytest.raises(Fault, match=r"elbow_flex keeps another homing_offset"), rig.driver():
        pass
    with pytest.raises(Fault, match="is not calibrated"):
        rig.driver({})
    rig.entry["motors"]["gripper"]["homing_offset"] = 2114
    with pytest.raises(Fault, match=r"gripper\.homing_offset"):
        rig.driver()


def test_a_missing_port_says_what_to_check(rig, tmp_path):
    with pytest.raises(Fault, match=r"cannot open.*dialout"), rig.driver(port=str(tmp_path / "x")):
        pass


def test_the_leader_is_left_without_torque(take):
    rig = take("leader")
    rig.emulator.write(3, TORQUE, b"\1")
    rig.set("position", POSE)
    with rig.driver() as leader:
        assert leader.read()["position"] == pytest.approx(POSE, abs=RADIANS_PER_COUNT)
    assert rig.emulator.register(3, TORQUE) == 0


def test_lerobots_own_follower_reads_the_same_angles(rig, tmp_path):
    follower = pytest.importorskip("lerobot.robots.so_follower")
    (tmp_path / "blue.json").write_text(json.dumps(rig.entry["motors"]))
    rig.set("position", POSE)
    robot = follower.SO101Follower(
        follower.SO101FollowerConfig(port=rig.section.port, id="blue", calibration_dir=tmp_path)
    )
    robot.bus.connect()
    assert robot.is_calibrated
    theirs = robot.bus.sync_read("Present_Position")
    robot.disconnect()
    with rig.driver({}, lerobot_file=tmp_path / "blue.json") as arm:
        ours = arm.read()["position"]
    assert np.degrees(ours[:5]) == pytest.approx(list(theirs.values())[:5], rel=3e-4)
    share = (ours[5] - LOWER_LIMITS[5]) / (UPPER_LIMITS[5] - LOWER_LIMITS[5])
    assert 100 * share == pytest.approx(theirs["gripper"])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2000), st.integers(2001, 4095), st.integers(0, 1), st.floats(-9, 9))
def test_counts_stay_in_range_and_survive_a_round_trip(low, high, drive_mode, angle):
    motor = {"drive_mode": drive_mode, "homing_offset": 0, "range_min": low, "range_max": high}
    motors = {name: motor | {"id": servo} for servo, name in enumerate(JOINT_NAMES, 1)}
    scale = JointScale(So101Calibration(motors=motors), (0.1,) * 5)
    counts = scale.counts(np.full(6, angle))
    assert ((low <= counts) & (counts <= high)).all()
    assert (scale.counts(scale.angles(counts)) == counts).all()


def test_the_outline_ends_at_the_simulated_fingertips():
    pytest.importorskip("mujoco")
    from sim.peg.arm import make_arm
    from sim.peg.reach import Reach

    reach = Reach(make_arm(None, False).compile())
    for joints, capsules in zip((HOME, POSE), so101_outline(np.array([HOME, POSE])), strict=True):
        assert np.linalg.norm(capsules[-1, 3:6] - reach.tool_pose(joints)[0]) < 0.015
