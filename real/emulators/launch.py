"""Starts the emulators of a cell, in a process of their own."""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from real.calibration import Calibration
from real.cell_file import CellFile
from real.clock import Clock, LockstepClock, WallClock
from real.device import DeviceSection
from real.emulators.emulator import Emulator
from real.emulators.wire import Switchboard, Wire
from real.emulators.world import StillWorld
from real.remote import Proxy, Remote

type WorldFactory = Callable[[CellFile], StillWorld]

_REAL_TIME_STEP = 0.008  # [s]


class Bench:
    """The emulators and their world."""

    def __init__(self, cell: CellFile, make_world: WorldFactory, lockstep: bool) -> None:
        self.world, self._emulators = make_world(cell), dict[str, Emulator]()
        self._switchboard = Switchboard(self._keep_alive)
        with self._switchboard.lock:
            for name, section in cell.devices.items():
                emulator = pkgutil.resolve_name(section.EMULATOR)
                self._emulators[name] = emulator(name, section, self.world, Wire(self._switchboard))
        self.devices = SimpleNamespace(
            **{name: _Locked(each, self._switchboard) for name, each in self._emulators.items()}
        )
        if not lockstep:
            clock = WallClock()
            start = clock.now()
            clock.every(_REAL_TIME_STEP, lambda: self.advance_to(clock.now() - start))

    def describe(self) -> tuple[dict[str, DeviceSection], Calibration]:
        emulators = self._emulators.items()
        sections = {name: each.rewired() for name, each in emulators}
        return sections, {name: each.calibration() for name, each in emulators}

    def advance_to(self, time: float) -> list[str]:
        """Return the devices whose link has been dropped."""
        seconds = time - self.world.time
        with self._switchboard.lock:
            self._switchboard.drain()
            for emulator in self._emulators.values():
                emulator.step(seconds)
        self.world.advance(seconds)  # The lines are served meanwhile, however long it takes.
        with self._switchboard.lock:
            for emulator in self._emulators.values():
                emulator.publish()
        return [name for name, each in self._emulators.items() if each.wire.silent]

    def _keep_alive(self) -> None:
        for emulator in self._emulators.values():
            emulator.keep_alive()


@dataclass(frozen=True, eq=False)
class Emulation:
    cell: CellFile
    """It leads to the emulators, and has none of the user's addresses."""
    clock: Clock
    calibration: Calibration
    remote: Remote

    @property
    def world(self) -> Any:
        return Proxy(self.remote, "world")

    def device(self, name: str) -> Any:
        """An emulator. Its methods take positional arguments, and its attributes are called too."""
        return Proxy(self.remote, "devices", name)


@contextmanager
def emulate(
    cell: CellFile, world: WorldFactory = StillWorld, *, lockstep: bool = True
) -> Iterator[Emulation]:
    """Without `lockstep`, the emulators run in real time. `world` must be importable."""
    with closing(Remote(f"{__name__}:Bench", cell, world, lockstep)) as remote:
        sections, calibration = remote.call("describe")
        for name, section in cell.devices.items():
            for key, link in section.links().items():
                if link == getattr(sections[name], key):
                    raise RuntimeError(f"The emulator of {name} has kept the cell file's {key}.")
        clock = LockstepClock(partial(remote.call, "advance_to")) if lockstep else WallClock()
        try:
            yield Emulation(replace(cell, devices=sections), clock, calibration, remote)
        finally:
            with suppress(OSError):
                remote.call("world.close", timeout=5.0)


class _Locked:
    """An emulator that is touched only between messages, once it has read all that was sent."""

    def __init__(self, emulator: Emulator, switchboard: Switchboard) -> None:
        self._emulator, self._switchboard = emulator, switchboard

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            with self._switchboard.lock:
                self._switchboard.drain()
                value = getattr(self._emulator, name)
                return value(*args) if callable(value) else value

        return call
