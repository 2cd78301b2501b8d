"""The motion of the test for `hung`."""

import numpy as np

from sim.task.workcell import Hand, Move, Workcell

HANGING_SECONDS = 2.0


def lift_and_wait(cell: Workcell, envs: np.ndarray, carrier: int, poses: np.ndarray) -> None:
    """The hand `carrier` brings the hangers to `poses` (n, 4, 4), and holds them there."""
    for seconds in (1.0, HANGING_SECONDS):
        cell.move(envs, Move(seconds=seconds, hand=Hand(1 - carrier), X_world_hanger=poses))
