"""Runs one step of a calibration, saves what it has measured, and reports."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageOps

from assets.errors import InputError
from real.calibrating.board import Board
from real.calibrating.cameras import calibrate_camera, locate_arm
from real.calibrating.gello import calibrate_gello
from real.calibrating.hanger import calibrate_hanger
from real.calibrating.sitting import Measured, Sitting
from real.calibrating.so101 import calibrate_so101
from real.calibrating.table import calibrate_table
from real.calibration import update_calibration
from real.cell_file import CellFile
from real.emulators.launch import emulate
from real.emulators.rehearsal import DEED_SECONDS, RehearsalWorld
from real.operator import Person
from real.session import choose_cell, connections
from sim.runs.animation import encode_animation
from sim.runs.folder import RunFolder
from sim.runs.report import Block, Gallery, Picture, Table, Text
from sim.task.atomic import write_atomically

if TYPE_CHECKING:
    from real.calibrate import CalibrateConfig

_EXAMPLES = {"gello": "air", "hanger": "air", "so101": "peg"}
_PRINTED_PIXELS = 400


def run_step(config: CalibrateConfig) -> None:
    # A step is short and is never resumed, so one folder serves them all.
    with RunFolder.open(config.out, config, may_differ=list(vars(config))) as run:
        if config.step == "board":
            _write_board(run, config.board)
            return
        cell = choose_cell(config.cell, config.emulate, _EXAMPLES.get(config.step, "table"))
        path = run.path / "rehearsal.calibration.json" if config.emulate else cell.calibration_path
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"{path} could not be written. Move the cell file to your own folder.")
        with rehearsal(cell, config.seed) if config.emulate else _on_hardware(cell) as sitting:
            measured = measure(sitting, config)
        replaced = sitting.calibration.get(measured.device, {})
        if measured.entries:
            update_calibration(path, measured.device, measured.entries)
        summary = {key: getattr(measured, key) for key in ("device", "findings", "entries")}
        run.write_summary({"step": config.step, **summary, "replaced": replaced})
        rows = [(name, _as_text(value)) for name, value in measured.findings.items()]
        blocks: list[Block] = [Table(measured.device, ("Finding", "Value"), rows)]
        if pictures := [
            Picture(encode_animation([picture[::2, ::2]]), f"Pose {number}")
            for number, picture in enumerate(measured.pictures, 1)
        ]:
            blocks.append(Gallery("The corners that were found", pictures))
        subtitle = "A rehearsal on emulators" if config.emulate else ""
        report = run.write_report(f"Calibration: {config.step}", blocks, subtitle=subtitle)
    for name, text in rows:
        print(f"{name}:", text, sep="\n" if "\n" in text else " ")
    print(f"Saved in {path}\n" * bool(measured.entries) + f"Report: {report}")


def measure(sitting: Sitting, config: CalibrateConfig) -> Measured:
    if by_board := {"camera": calibrate_camera, "arm": locate_arm}.get(config.step):
        return by_board(sitting, config.name, config.arm, config.board, config.poses)
    steps = {
        "table": calibrate_table,
        "gello": calibrate_gello,
        "so101": calibrate_so101,
        "hanger": calibrate_hanger,
    }
    return steps[config.step](sitting, config.name)


def _write_board(run: RunFolder, board: Board) -> None:
    picture = Image.fromarray(board.picture(_PRINTED_PIXELS))
    page, path = ImageOps.expand(picture, _PRINTED_PIXELS // 4, 255), run.path / "board.pdf"
    with write_atomically(path) as file:
        page.convert("1").save(file, "PDF", resolution=0.0254 * _PRINTED_PIXELS / board.square)
    run.write_summary({"step": "board", "board": asdict(board), "file": path})
    advice = (
        f"Print {path} at 100 %, so that a square is {1e3 * board.square:g} mm wide, and glue it "
        "to something flat."
    )
    shown = Picture(encode_animation([np.asarray(page.reduce(5).convert("RGB"))]), "Not to scale")
    report = run.write_report(
        "Calibration: board", [Text("Board", advice), Gallery("Preview", [shown])]
    )
    print(f"{advice}\nReport: {report}")


@contextmanager
def rehearsal(cell: CellFile, seed: int) -> Iterator[Sitting]:
    with emulate(cell, partial(RehearsalWorld, seed=seed)) as emulation:

        def ask(request: str, deed: str, *details: Any) -> None:
            print(request)
            getattr(emulation.world, deed)(*details)
            emulation.clock.sleep(DEED_SECONDS)

        yield Sitting(emulation.cell, emulation.clock, emulation.calibration, ask)


@contextmanager
def _on_hardware(cell: CellFile) -> Iterator[Sitting]:
    with connections(cell, emulated=False) as connected:
        yield Sitting(*connected, lambda request, *_: Person().confirm(request))


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return ", ".join(f"{each:.4g}" for each in np.ravel(value)) or "none"
