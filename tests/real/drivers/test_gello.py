import numpy as np
import pytest

from real.device import Fault
from real.drivers.gello import RADIANS_PER_COUNT
from tests.device_bench import bench

pytest.importorskip("rustypot")

TABLES = {"gello": {"kind": "gello", "port": "unplugged", "follows": "arm", "gripper": "hand"}}
POSE = np.array([-4.0, -2.6, 2.2, -2.6, -1.5, 5.0, 0.02])


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    with bench(tmp_path_factory.mktemp("cell"), TABLES, 5) as take:
        yield take


@pytest.fixture
def rig(take):
    rig = take("gello")
    rig.set("position", POSE)
    return rig


def test_whole_turns_are_counted_from_the_follower(rig):
    with rig.driver() as gello:
        assert abs(gello.read()["position"] - POSE).max() > 6
        gello.align(POSE[:6] + 0.5)
        assert gello.read()["position"] == pytest.approx(POSE, abs=RADIANS_PER_COUNT)
        moved = POSE - [3.5, 0.1, -3.3, 0.2, 0.3, 3.4, -0.06]
        rig.set("position", moved)
        rig.clock.sleep(0.05)
        assert gello.read()["position"] == pytest.approx(moved, abs=RADIANS_PER_COUNT)


def test_the_trigger_can_work_either_way_or_not_at_all(rig):
    with rig.driver(squeeze_to="close") as gello:
        assert gello.read()["position"][6] == pytest.approx(0.06, abs=2e-4)
    with rig.driver(gripper=None) as gello:
        assert len(gello.read()["position"]) == 6


def test_old_angles_are_never_given_after_failed_reads(rig):
    with rig.driver(retries=0) as gello:
        rig.emulator.silence()
        rig.clock.sleep(0.05)
        with pytest.raises(Fault, match=r"joint 1 \(id 1\) does not answer.*power supply"):
            gello.read()


def test_a_wrong_id_or_no_calibration_is_named(rig):
    with (
        pytest.raises(Fault, match=r"the trigger \(id 9\)"),
        rig.driver(ids=(1, 2, 3, 4, 5, 6, 9), retries=0),
    ):
        pass
    with pytest.raises(Fault, match=r"real\.calibrate gello"):
        rig.driver({})


def test_a_count_that_looks_like_a_header_is_unstuffed(rig):
    with rig.driver() as gello:
        start = gello.read()["position"][0]
        counts = int.from_bytes(b"\xff\xff\xfd\xff", "little", signed=True)
        change = (counts - rig.emulator.register(1, 132, 4)) * RADIANS_PER_COUNT
        rig.set("position", POSE + np.eye(7)[0] * change)
        rig.clock.sleep(0.05)
        assert gello.read()["position"][0] == pytest.approx(start + change)
