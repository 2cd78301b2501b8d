"""Picks a hanger up from the table, at the keypoints that a detector finds."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from assets.errors import InputError
from sim.task.hanger_poses import shifted
from sim.task.motion import Motion
from sim.task.workcell import HANGER_HOME

type Detector = Callable[[Sequence[np.ndarray], np.ndarray], np.ndarray]
"""From point clouds (k, 3) and where each was seen from (n, 3), to keypoints (n, 3, 3)."""


def pick_up(move: Motion, detector: Detector) -> np.ndarray:
    """Bring each hanger from the table to its home pose, and return which were missed, (n,)."""
    cell, envs = move.cell, move.envs
    held = np.zeros(len(envs), bool)
    for row, (cloud, viewpoint) in enumerate(zip(*cell.hanger_clouds(envs), strict=True)):
        try:
            keypoints = np.asarray(detector([cloud], viewpoint[None]))
        except InputError:  # The cloud shows no hanger, which fails this episode alone.
            continue
        if keypoints.shape != (1, 3, 3):
            raise InputError(f"A detector must give (n, 3, 3) keypoints, not {keypoints.shape}.")
        with suppress(InputError):  # So do keypoints that give no pose.
            held[row] = cell.take_hanger(envs[row], keypoints[0])
    if held.any():
        move = Motion(cell, envs[held], move.hand)
        move(0.5, shifted(cell.hanger_poses(move.envs), (0.0, 0.0, 0.3)))
        move(1.0, np.tile(HANGER_HOME, (len(move.envs), 1, 1)))
    return ~held
