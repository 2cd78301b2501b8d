"""Whatever goes wrong, all arms stand still within 200 ms of emulator time, until a reset."""

import os
import signal
import time
from contextlib import closing

import numpy as np
import pytest

from real.device import Fault
from real.drivers.schunk import BLOCKED
from real.drivers.ur5e import EMERGENCY_STOP
from real.emulators.launch import emulate
from real.remote import Remote
from tests.cells import LEFT, emulated_station, write_cell

ARMS, TURN = ("left", "right"), np.array([1.0, 0, 0, 0, 0, 0])
DEVICES = """
[safety]
workspace_max = "2, 2, 2 m"
[observations]
view = "camera.colour"
infrared = "hanger.infrared"
[devices.so101]
kind = "so101"
port = "/nowhere"
retries = 0
[devices.gripper]
kind = "robotiq-2f85"
address = "192.0.2.1"
[devices.camera]
kind = "usb-camera"
path = "/nowhere"
[devices.hanger]
kind = "hanger"
address = "00:00:5E:00:53:01"
"""


def assert_stops_in_time(station, emulation, cause, stage, arms=ARMS):
    """Stage a fault while the arms turn under a policy that takes no notice."""

    def joints():
        return np.array([emulation.world.sense(name, "position") for name in arms])

    def turn(steps):
        for _ in range(steps):
            try:
                station.step(dict(zip(arms, joints() + TURN, strict=True)), 0.025)
            except Fault:
                station.clock.sleep(0.025)

    start, known = joints(), station.clock.now() + 0.1
    turn(4)
    assert (joints() - start)[:, 0].min() > 0.1
    stage()
    while station.clock.now() < known + 0.2 - 1e-6:
        turn(1)
    stopped = joints()
    turn(8)
    assert (joints() == stopped).all()
    assert not any(emulation.device(name).playing() for name in arms[1:])
    with pytest.raises(Fault, match=cause):
        station.enable()


@pytest.mark.parametrize(
    ("device", "staged", "cause"),
    [
        ("left", ["protective_stop"], "left: protective stop"),
        ("left", ["protective_stop", EMERGENCY_STOP], "left: emergency stop"),
        ("left", ["press_stop"], "left: the control script was stopped"),
        ("left", ["silence"], "left: (no new sample|the control script)"),
        ("gripper", ["silence"], "gripper: no new sample"),
        ("gripper", ["break_down", BLOCKED], "gripper: error 0xF4"),
    ],
)
def test_a_fault_of_one_device_stops_both_arms(two_arms, device, staged, cause):
    station, emulation = two_arms.station, two_arms.emulation

    def stage():
        if (device, staged) == ("gripper", ["silence"]):  # It is waited out in wall time.
            station.devices["gripper"]._port.timeout = 0.05
        getattr(emulation.device(device), staged[0])(*staged[1:])

    assert_stops_in_time(station, emulation, cause, stage)


@pytest.fixture(scope="module")
def with_sensors(tmp_path_factory):
    with emulated_station(write_cell(tmp_path_factory.mktemp("cell"), DEVICES, LEFT)) as opened:
        yield opened


@pytest.mark.parametrize(
    ("device", "staged", "cause"),
    [
        ("camera", ["silence"], "camera: no new sample"),
        ("hanger", ["silence"], "hanger: no new sample"),
        ("gripper", ["stage", "readable", False], "gripper: no new sample"),
        ("so101", ["silence"], r"so101: shoulder_pan \(id 1\) does not answer"),
        ("so101", ["overheat"], "shoulder_lift has overheated"),
    ],
)
def test_stale_sensors_and_a_hot_servo_stop_the_arm(with_sensors, device, staged, cause):
    station, emulation = with_sensors
    for name in station.devices:
        emulation.device(name).silence(False)
    emulation.device("gripper").stage("readable", True)
    station.reset()
    station.enable()
    stage = getattr(emulation.device(device), staged[0])
    assert_stops_in_time(station, emulation, cause, lambda: stage(*staged[1:]), ["left"])


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_ctrl_c_or_an_exception_in_the_middle_of_a_move_stops_it(two_arms, error):
    station, emulation = two_arms.station, two_arms.emulation

    def interrupt():
        job.cancel()
        raised_at.append(station.clock.now())
        raise error

    job, raised_at = station.clock.every(0.5, interrupt), []
    with pytest.raises(error):
        station.move_to(dict.fromkeys(ARMS, two_arms.upright + TURN))
    for name in ARMS:
        station.devices[name]._controller.result()
        assert emulation.device(name).stopped_at() == pytest.approx(raised_at[0])
    with pytest.raises(Fault, match=error.__name__):
        station.step({}, 0.1)


def test_a_protective_stop_stays_latched_and_a_reset_starts_from_where_the_arm_is(two_arms):
    station, left = two_arms.station, two_arms.emulation.device("left")
    station.step({"left": two_arms.upright + TURN}, 0.1)
    left.protective_stop()
    station.clock.sleep(0.1)
    with pytest.raises(Fault, match="protective stop"):
        station.reset()
    left.unlock()
    with pytest.raises(Fault, match="protective stop"):
        station.enable()

    left.press_stop()
    two_arms.emulation.world.drive("left", moved_by_hand := two_arms.upright - 0.4 * TURN)
    station.clock.sleep(0.1)
    scripts = left.scripts()
    station.reset()
    station.enable()
    station.step({}, 0.5)
    assert left.scripts() == scripts + 1
    np.testing.assert_allclose(station.position("left"), moved_by_hand)


def test_the_watchdog_stops_the_arm_of_a_killed_process(tmp_path):
    with emulate(write_cell(tmp_path, LEFT)) as emulation:
        arm, clock = emulation.device("left"), emulation.clock
        with closing(Remote("killed_driver:Driver", emulation.cell.devices["left"])) as driver:
            for _ in range(8):
                driver.call("send", arm.joints() + 3 * TURN)
                clock.sleep(0.025)
            assert arm.playing()
            os.kill(driver._process.pid, signal.SIGKILL)
            killed = clock.now()
        for _ in range(20):
            clock.sleep(0.025)
        assert killed < arm.stopped_at() < killed + 0.2
        assert arm.joints()[0] <= np.pi * arm.stopped_at() + 1e-9

        deadline = time.monotonic() + 30
        while arm.clients() != (0, 0) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert arm.clients() == (0, 0), "ur_rtde has outlived the program"
