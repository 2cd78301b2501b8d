import numpy as np
import pytest

from real.device import Fault
from tests.device_bench import bench

UR5E = {
    "kind": "ur5e",
    "address": "192.0.2.1",
    "base_position": "0, 0, 0 m",
    "base_rotation": "0, 0, 90 deg",
}


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    with bench(tmp_path_factory.mktemp("cell"), {"arm": UR5E}, 8) as take:
        yield take


@pytest.fixture
def rig(take):
    rig = take("arm")
    rig.clock.patience = lambda seconds: 10.0
    return rig


def test_connecting_only_listens_and_gives_forces_in_the_world(rig):
    rig.set("force", (1.0, 2.0, 3.0))
    with rig.driver() as arm:
        rig.clock.sleep(0.025)
        np.testing.assert_allclose(arm.read()["position"], rig.sense("position"))
        np.testing.assert_allclose(arm.read()["force"], (1.0, 2.0, 3.0))
        assert (rig.emulator.clients(), rig.emulator.scripts()) == ((1, 0), 0)
        with pytest.raises(Fault, match="must be enabled"):
            arm.send(np.zeros(6))


def test_it_servos_stops_and_servos_again_on_one_control_connection(rig):
    with rig.driver() as arm:
        for _ in range(2):
            arm.enable()
            arm.send(target := arm.read()["position"] + 0.05)
            rig.clock.sleep(0.025)
            np.testing.assert_allclose(arm.read()["position"], target)
            with pytest.raises(Fault, match="finite"):
                arm.send(target * np.nan)
            arm.stop()
        assert (rig.emulator.clients(), rig.emulator.scripts()) == ((1, 1), 2)
    assert not rig.emulator.playing()


def test_registers_in_use_name_their_owners_and_the_upper_ones_work(rig):
    rig.emulator.stage("lower_registers_taken", True)
    with rig.driver() as arm, pytest.raises(Fault, match=r"EtherNet/IP.*upper_registers"):
        arm.enable()
    with rig.driver(upper_registers=True) as arm:
        arm.enable()
        assert rig.emulator.playing()


def test_a_second_program_cannot_take_the_arm_over(rig):
    with rig.driver() as first, rig.driver() as second:
        first.enable()
        with pytest.raises(Fault, match="other RTDE client"):
            second.enable()
        assert rig.emulator.playing()


def test_local_control_is_named(rig):
    rig.emulator.stage("remote_control", False)
    with rig.driver() as arm, pytest.raises(Fault, match="Remote Control"):
        arm.enable()


def test_a_robot_that_sends_no_state_is_not_waited_for(rig):
    rig.emulator.stage("streaming", False)
    with pytest.raises(Fault, match="no answer within 1 s"), rig.driver(connect_timeout=1.0):
        pass


def test_a_command_that_never_returns_has_a_deadline(rig):
    rig.emulator.stage("answers_commands", False)
    with rig.driver() as arm:
        arm.section = arm.section.model_copy(update={"connect_timeout": 1.0})
        with pytest.raises(Fault, match="no answer within 1 s"):
            arm.enable()
