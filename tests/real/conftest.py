from types import SimpleNamespace

import pytest

from tests.cells import LEFT, RIGHT, SCHUNK, emulated_station, write_cell


@pytest.fixture(scope="module")
def _two_arms(tmp_path_factory):
    cell = write_cell(tmp_path_factory.mktemp("cell"), LEFT, RIGHT, SCHUNK)
    with emulated_station(cell) as (station, emulation):
        yield station, emulation, station.position("left")


@pytest.fixture
def two_arms(_two_arms):
    """An enabled station of two upright arms and a gripper, whatever the last test did to it."""
    station, emulation, upright = _two_arms
    station.disable()
    for name in station.devices:
        emulation.device(name).silence(False)
    for name in ("left", "right"):
        emulation.device(name).unlock()
        emulation.device(name).press_stop()
        emulation.world.drive(name, upright)
    station.clock.sleep(0.05)
    station.reset()
    station.enable()
    return SimpleNamespace(station=station, emulation=emulation, upright=upright)
