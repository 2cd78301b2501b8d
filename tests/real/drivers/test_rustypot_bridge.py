import signal
import sys
from enum import IntEnum

import numpy as np
import pytest

from real.device import Fault
from real.emulators.so101 import GOAL, TORQUE
from tests.device_bench import bench

rustypot = pytest.importorskip("rustypot")
if "_Remote" not in vars(rustypot):
    pytest.skip("the released rustypot is installed, not the bridge", allow_module_level=True)


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    tables = {"arm": {"kind": "so101", "port": "unplugged"}}
    with bench(tmp_path_factory.mktemp("cell"), tables, 4) as take:
        yield take


@pytest.fixture
def rig(take):
    return take("arm")


def open_bus(rig):
    motors = dict.fromkeys((1, 2), rustypot.Sts3215PyController.definition())
    return rustypot.Bus(rig.section.port, rig.section.baud_rate, 0.3, motors)


def test_numpy_and_enums_are_passed_and_other_arguments_are_named(rig):
    servos = IntEnum("servos", "first second")
    with open_bus(rig) as bus:
        bus.sync_write_register(np.array([1, 2]), "goal_position", [np.int64(2000), 2001])
        with pytest.raises(TypeError, match="cannot be passed"):
            bus.read_register(Fault(), "id")
        assert bus.read_register(servos.second, "id") == 2
    assert rig.emulator.register(1, GOAL, 2) == 2000
    assert not bus.is_open


def test_a_dropped_bus_frees_its_port_even_after_an_error(rig):
    bus = open_bus(rig)
    with pytest.raises(ValueError, match="no register"):
        bus.read_register(1, "colour")
    del bus
    open_bus(rig).close()


def test_an_interrupted_call_leaves_the_bus_usable(rig):
    with open_bus(rig) as bus:
        rig.emulator.drop_replies(1, 1)
        handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                bus.read_register(1, "id")
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)
        assert bus.read_register(2, "id") == 2


def test_the_death_of_the_child_is_a_fault_that_recovering_clears(rig):
    with rig.driver() as arm:
        rustypot._child.process.kill()
        rustypot._child.process.wait()
        rig.clock.sleep(0.05)
        with pytest.raises(Fault, match="process has ended"):
            arm.check()
        arm.recover()
        arm.enable()
    assert rig.emulator.register(2, TORQUE) == 1


def test_a_failed_first_use_says_what_it_needs(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(rustypot, "find_uv_bin", lambda: "false")
    with pytest.raises(OSError, match="needs PyPI, and a Python"):
        rustypot._older_python()
    assert not list(tmp_path.rglob("complete"))
