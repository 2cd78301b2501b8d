"""Measure what a cell file cannot state, and keep it in the calibration file beside it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import tyro

from assets.errors import require_at_least
from real.calibrating.board import Board
from sim.runs.command import run_command


@dataclass(frozen=True, kw_only=True)
class CalibrateConfig:
    """Measure what a cell file cannot state, and keep it beside it. It never moves an arm."""

    step: tyro.conf.Positional[
        Literal["board", "camera", "arm", "table", "gello", "so101", "hanger"]
    ]
    """board: write the ChArUco board for printing. camera: its pose, by that board and an arm.
    arm: where a second arm stands, by that camera. table: level the camera by the table top.
    gello: its offsets and trigger. so101: a leader's or follower's ranges. hanger: its sensors."""
    cell: str | None = None
    """The cell file."""
    name: str | None = None
    """Which device, if the cell has several of that kind."""
    arm: str | None = None
    """Which arm holds the board before a fixed camera."""
    poses: int = 12
    """How many pictures of the board are taken."""
    board: Board = field(default_factory=Board)
    emulate: bool = False
    """Rehearse on emulators, with a scripted person. The calibration file stays as it is."""
    out: Path = Path("runs/calibrate")
    """The run folder. It gets the report, and the values that were replaced."""
    seed: int = 0
    """Decides the poses of a rehearsal."""

    def __post_init__(self) -> None:
        require_at_least(self, poses=6, seed=0)


def calibrate(config: CalibrateConfig) -> None:
    from real.calibrating.run import run_step  # Here, so that --help is quick.

    run_step(config)


if __name__ == "__main__":
    run_command(CalibrateConfig, calibrate)
