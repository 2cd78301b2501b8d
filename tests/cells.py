"""Small cells for the tests of `real`. Their addresses are replaced before anything connects."""

from contextlib import contextmanager

from real.cell_file import load_cell
from real.emulators.launch import emulate
from real.station import Station

TOP = 'env = "HangerInsert-v0"\nstate = []\n'
LEFT = """
[devices.left]
kind = "ur5e"
address = "192.0.2.1"
base_position = "-0.55, 0.8, 0.5 m"
base_rotation = "0, 0, 135 deg"
"""
RIGHT = LEFT.replace("left", "right").replace("-0.55", "0.55").replace("135", "45")
SCHUNK = '[devices.gripper]\nkind = "schunk-egk40"\nport = "/nowhere"\n'
ROBOTIQ = '[devices.gripper]\nkind = "robotiq-2f85"\naddress = "192.0.2.1"\n'


def write_cell(folder, *tables):
    path = folder / "cell.toml"
    path.write_text(TOP + "\n".join(tables))
    return load_cell(path)


@contextmanager
def emulated_station(cell, **options):
    with (
        emulate(cell, **options) as emulation,
        Station(emulation.cell, emulation.clock, emulation.calibration) as station,
    ):
        yield station, emulation
