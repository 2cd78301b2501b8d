import numpy as np
import pytest

from real.device import Fault
from real.drivers.modbus import framed
from tests.device_bench import bench

SCHUNK = {"kind": "schunk-egk40", "port": "/nowhere"}
TABLES = {
    "schunk": SCHUNK,
    "mirrored": SCHUNK | {"zero_is_open": True},
    "robotiq": {"kind": "robotiq-2f85", "address": "192.0.2.1"},
}


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    with bench(tmp_path_factory.mktemp("cell"), TABLES, 8) as take:
        yield take


def reach(gripper, opening):
    gripper.send(np.array([opening]))
    while gripper.is_moving():
        gripper.clock.sleep(0.05)
        gripper.check()
    return gripper.read()["position"][0]


@pytest.mark.parametrize("kind", TABLES)
def test_it_opens_grips_an_object_keeps_it_when_stopped_and_lets_go(take, kind):
    rig = take(kind)
    with rig.driver() as gripper:
        gripper.enable()
        assert reach(gripper, 0.06) == pytest.approx(0.06, abs=5e-4)
        rig.set("obstacle", 0.01)
        for target in (0.0, 0.004):
            assert reach(gripper, target) == pytest.approx(0.01, abs=5e-4)
        gripper.stop()
        gripper.enable()
        assert reach(gripper, 0.0) == pytest.approx(0.01, abs=5e-4)
        assert reach(gripper, 0.04) == pytest.approx(0.04, abs=5e-4)


@pytest.mark.parametrize("kind", TABLES)
def test_closing_fingers_stop_at_once(take, kind):
    rig = take(kind)
    with rig.driver() as gripper:
        gripper.enable()
        gripper.send(np.zeros(1))
        rig.clock.sleep(0.1)
        gripper.stop()
        opening = rig.emulator.opening()
        rig.clock.sleep(0.5)
        assert 0.01 < opening == rig.emulator.opening() < 0.03


def test_the_frames_are_those_of_schunks_own_tools(take):
    assert framed(bytes.fromhex("0c03022f0002")).hex() == "0c03022f0002f567"
    rig = take("schunk")
    with rig.driver(speed=0.02) as gripper:
        gripper.enable()
        gripper._repeat &= 0
        gripper.send(np.array([0.04]))
    assert (
        bytes.fromhex("0c10004700081001200000409c0000204e000000000000b485") in rig.emulator.writes()
    )


def test_a_move_into_an_object_says_what_to_set_and_a_reset_clears_it(take):
    rig = take("schunk")
    with rig.driver() as gripper:
        gripper.enable()
        rig.set("obstacle", 0.028)
        with pytest.raises(Fault, match=r"blocked\. Raise grip_below"):
            reach(gripper, 0.022)
        gripper.recover()
        gripper.enable()
        assert reach(gripper, 0.05) == pytest.approx(0.05)


def test_one_garbled_reply_is_skipped_and_never_read_as_a_position(take):
    rig = take("schunk")
    with rig.driver() as gripper:
        rig.emulator.stage("garbled_replies", 1)
        for _ in range(4):
            rig.clock.sleep(0.05)
            assert gripper.read()["position"] == pytest.approx(0.03)


def test_a_wrong_slave_or_port_says_what_to_check(take, tmp_path):
    rig = take("schunk")
    for change in ({"slave": 3}, {"port": str(tmp_path / "missing")}):
        with pytest.raises(Fault, match="slave, baud and parity"), rig.driver(**change):
            pass


def test_a_robotiq_is_activated_only_when_enabled_and_its_faults_are_read(take):
    rig = take("robotiq")
    with rig.driver() as gripper:
        rig.clock.sleep(1.0)
        assert gripper._get("STA") == 0
        gripper.enable()
        rig.emulator.break_down(14)
        with pytest.raises(Fault, match="fault 14"):
            reach(gripper, 0.05)
