"""Opens a cell for a command: on its hardware, or on emulators with the simulator behind them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from assets.errors import InputError
from real.calibration import Calibration, read_calibration
from real.cell_file import EXAMPLES, CellFile, load_cell
from real.clock import Clock, WallClock
from real.operator import Operator, Person
from real.station import Station
from real.tasks import Shapes
from sim.device import DeviceName


def choose_cell(name: str | Path | None, emulated: bool, default: str = "table") -> CellFile:
    """Hardware needs a cell file of the user's own, as an example's addresses are made up."""
    cell = load_cell(default if name is None else name)
    if cell.is_example and not emulated:
        raise InputError(
            f"Give --emulate, or --cell with a file that describes your own cell. To write one, "
            f"copy an example from {EXAMPLES} and follow docs/hardware.md."
        )
    owners: dict[tuple, str] = {}
    for name, section in cell.devices.items():
        for key, link in section.links().items():
            # A gripper may be at its arm's address, on a port of its own.
            if (first := owners.setdefault((link, getattr(section, "port", None)), name)) != name:
                raise InputError(f"{cell.path}: {first} and {name} have the same {key}, {link}.")
    return cell


@contextmanager
def connections(cell: CellFile, emulated: bool) -> Iterator[tuple[CellFile, Clock, Calibration]]:
    """All it takes to open its devices singly, on hardware or on emulators without physics."""
    if not emulated:
        yield cell, WallClock(), read_calibration(cell.calibration_path)
        return
    from real.emulators.launch import emulate
    from real.emulators.start_world import StartWorld

    with emulate(cell, StartWorld) as emulation:
        yield emulation.cell, emulation.clock, emulation.calibration


@contextmanager
def open_cell(
    cell: CellFile,
    emulated: bool,
    *,
    extra: Collection[str] = (),
    shapes: Shapes | None = None,
    testing: bool = True,
    lockstep: bool = True,
    device: DeviceName = "auto",
    threads: int | None = None,
) -> Iterator[tuple[Station, Operator]]:
    """The station is connected, and not enabled. The last five are for the emulators."""
    if not emulated:
        with Station(cell, WallClock(), read_calibration(cell.calibration_path), extra) as station:
            yield station, Person()
        return
    from real.emulators.launch import emulate
    from real.emulators.simulated_world import EmulatedOperator, SimulatedWorld

    world = partial(
        SimulatedWorld, shapes=shapes or {}, device=device, threads=threads, testing=testing
    )
    with (
        emulate(cell, world, lockstep=lockstep) as emulation,
        Station(emulation.cell, emulation.clock, emulation.calibration, extra) as station,
    ):
        yield station, EmulatedOperator(emulation)
