"""Picks a hanger up from the table, at the keypoints that a detector finds."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from assets.errors import InputError
from sim.task.arm_pair import HOME
from sim.task.hanger_poses import at_height, poses_at, shifted
from sim.task.motion import Motion
from sim.task.rehearsal import refusals
from sim.task.workcell import HANGER_HOME, Hand, Workcell

type Detector = Callable[[Sequence[np.ndarray], np.ndarray], np.ndarray]
"""From point clouds (k, 3) and where each was seen from (n, 3), to keypoints (n, 3, 3)."""


_HANDOVER = (0.0, 0.85)
"""A place on the table [m] that both arms reach, beyond the garment."""
_DROP = 0.012


def pick_up(cell: Workcell, envs: np.ndarray, detector: Detector) -> np.ndarray:
    """Bring each hanger from the table to its home pose, and return which were missed, (n,)."""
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
    too_far = refusals(Motion(cell, envs[held], Hand.LEFT), _fetch) != ""
    for hand, rows in ((Hand.LEFT, ~too_far), (Hand.RIGHT, too_far)):
        if rows.any():
            _fetch(Motion(cell, envs[held][rows], hand))
    return ~held


def bring_home(move: Motion, seconds: float) -> None:
    """Carry the raised hanger to the right hand's home. A left arm hands it over on the table."""
    count = len(move.envs)
    if move.cell.arms is None:
        move(seconds, np.tile(HANGER_HOME, (count, 1, 1)))
    elif move.hand == Hand.LEFT:
        move(seconds, np.tile(HOME, (count, 1, 1)))
    else:
        heights = [_DROP - hanger.vertices[:, 2].min() for hanger in move.hangers]
        low = poses_at(at_height(np.tile(_HANDOVER, (count, 1)), heights), 0.0)
        move(seconds, shifted(low, (0.0, 0.0, 0.15)))
        move(0.4, low)
        move(0.5, None)
        _fetch(replace(move, hand=Hand.LEFT))


def _fetch(move: Motion) -> None:
    move(0.5, shifted(move.cell.hanger_poses(move.envs), (0.0, 0.0, 0.3)))
    bring_home(move, 1.0)
