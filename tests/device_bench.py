"""Many emulated devices of one kind in one process, so that each test gets a fresh one quickly."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

from real.cell_file import load_cell
from real.emulators.launch import emulate
from real.emulators.world import StillWorld


def write_cell(folder, devices, env="PegInsert-v0", state=(), observations=()):
    lines = [f'env = "{env}"', f"state = {json.dumps(list(state))}", "[observations]"]
    lines += [f'{key} = "{source}"' for key, source in dict(observations).items()]
    for name, table in devices.items():
        lines += [f"[devices.{name}]", *(f"{k} = {json.dumps(v)}" for k, v in table.items())]
    (folder / "cell.toml").write_text("\n".join(lines))
    return folder / "cell.toml"


@contextmanager
def bench(folder, tables, copies, world=StillWorld):
    """Yield a function from the name of one of `tables` to a copy that no test has used."""
    devices = {f"{name}{at}": table for name, table in tables.items() for at in range(copies)}
    unused = {name: iter(range(copies)) for name in tables}
    with emulate(load_cell(write_cell(folder, devices)), world) as emulation:
        emulation.clock.patience = lambda seconds: 0.5  # Silences are waited out in wall time.

        def take(kind):
            name = f"{kind}{next(unused[kind])}"
            section, entry = emulation.cell.devices[name], emulation.calibration[name]

            def driver(calibration=entry, **settings):
                return section.model_copy(update=settings).open(name, emulation.clock, calibration)

            return SimpleNamespace(
                name=name,
                section=section,
                entry=entry,
                driver=driver,
                clock=emulation.clock,
                emulator=emulation.device(name),
                set=lambda channel, value: emulation.world.set(name, channel, value),
                sense=lambda channel: emulation.world.sense(name, channel),
            )

        yield take
