import pytest

from real.device import Fault
from sim.task.air_task import UNCOVERED
from tests.device_bench import bench

pytest.importorskip("bleak")

TABLES = {"hanger": {"kind": "hanger", "address": "not-a-radio"}}


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    with bench(tmp_path_factory.mktemp("cell"), TABLES, 8) as take:
        yield take


@pytest.fixture
def rig(take):
    return take("hanger")


def test_readings_come_in_the_tasks_order_and_polarity(rig):
    with rig.driver() as hanger:
        assert hanger.read()["infrared"].tolist() == UNCOVERED.tolist()
        rig.set("infrared", [227, 60, 217, 5])
        rig.clock.sleep(0.02)
        assert hanger.read()["infrared"].tolist() == [227, 60, 217, 5]
        assert hanger.read()["bytes"].tolist() == [195, 250, 28, 38]


def test_without_a_calibration_the_settings_decide(rig):
    with rig.driver({}, order=(2, 0, 3, 1)) as hanger:
        assert hanger.read()["infrared"].tolist() == UNCOVERED.tolist()
    with rig.driver({}, inverted=False) as hanger:
        assert hanger.read()["infrared"].tolist() == [16, 44, 28, 38]


def test_drift_is_taken_out_once_and_cloth_is_not_mistaken_for_it(rig):
    rig.set("infrared", UNCOVERED - [10, -5, 0, 20])
    with rig.driver(largest_drift=25) as hanger:
        assert hanger.read()["infrared"].tolist() == UNCOVERED.tolist()
        rig.set("infrared", UNCOVERED - [10, -5, 100, 20])
        hanger.recover()
        assert (UNCOVERED - hanger.read()["infrared"]).tolist() == [0, 0, 100, 0]
    with (
        pytest.raises(Fault, match=r"first_inner reads 138.*Uncover"),
        rig.driver(largest_drift=25),
    ):
        pass


def test_covered_sensors_can_be_scaled_to_one_level(rig):
    rig.set("infrared", [35] * 4)
    with rig.driver(covered=100.0) as hanger:
        assert hanger.read()["infrared"].tolist() == [100] * 4


def test_a_silent_loss_is_a_fault_and_a_reset_subscribes_again(rig):
    with rig.driver(rate=10.0) as hanger:
        rig.emulator.silence()
        rig.clock.sleep(0.16)
        assert hanger._client.is_connected
        with pytest.raises(Fault, match="no new sample"):
            hanger.read()
        rig.emulator.silence(False)
        rig.set("infrared", [9, 8, 7, 6])
        rig.clock.sleep(0.04)
        with pytest.raises(Fault):
            hanger.read()
        hanger.recover()
        assert hanger.read()["infrared"].tolist() == [9, 8, 7, 6]


def test_a_hanger_without_power_is_not_waited_for(rig):
    rig.emulator.silence()
    with pytest.raises(Fault, match=r"cannot connect\. Switch it on"), rig.driver(timeout=0.1):
        pass


def test_another_firmware_is_recognised(rig):
    with pytest.raises(Fault, match="Check `characteristic`"), rig.driver(characteristic="c130"):
        pass
    rig.emulator.change_header(1)
    with pytest.raises(Fault, match="sends 5 bytes, not 4"), rig.driver():
        pass
    with rig.driver(header=1) as hanger:
        assert hanger.read()["infrared"].tolist() == UNCOVERED.tolist()
