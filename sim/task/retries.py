"""Judges an insertion from the masks alone, and gets ready to try it again."""

import numpy as np

from sim.task.collar import turned
from sim.task.hanger_poses import at_height, each_to_world, poses_at, shifted, tips_of, yaws_of
from sim.task.motion import Motion
from sim.task.pick_up import bring_home
from sim.task.top_down import EYE, MASKS, SIZE, world_to_pixel
from sim.task.workcell import Grip, Hand

_PROBES = (0.0, 0.1, 0.2)
"""Where the arm is looked for, as shares of the way from its tip to the grasp point."""


def tip_in_view(move: Motion, masks: np.ndarray, tip: Hand) -> np.ndarray:
    """Whether the masks (n, 3, 128, 128) show the end of that arm of each hanger, (n,)."""
    poses, tips = move.cell.hanger_poses(move.envs), tips_of(move.hangers, tip)
    hanger = np.pad(masks[:, MASKS.index("hanger")] > 0, ((0, 0), (1, 1), (1, 1)))
    seen = np.zeros(len(masks), int)
    for share in _PROBES:
        points = each_to_world((1 - share) * tips, poses)
        magnified = (points[:, :2] - EYE[:2]) * (EYE[2] / (EYE[2] - points[:, 2:])) + EYE[:2]
        pixels = world_to_pixel(magnified).astype(int).clip(0, SIZE - 1)
        seen += [
            image[row : row + 3, column : column + 3].any()
            for image, (column, row) in zip(hanger, pixels, strict=True)
        ]
    return seen >= 2


def withdraw(move: Motion) -> None:
    """Take the hanger back from the garment, as it was before the first primitive."""
    poses = move.cell.hanger_poses(move.envs)
    backwards = at_height(turned((0.2, 0.0), yaws_of(poses)), 0.06)
    move(0.5, poses, grip=Grip.OPEN)
    move(0.8, shifted(poses, backwards))
    move(0.6, shifted(poses, backwards + np.array([0.0, 0.0, 0.25])))
    bring_home(move, 0.8)


def put_back(move: Motion, lying: np.ndarray, drag: np.ndarray) -> None:
    """Return the hanger to the poses it lay in and the cloth to the drag points, and let go."""
    low = poses_at(at_height(lying[:, :2, 3], 0.04), yaws_of(lying))
    move(1.0, shifted(low, (0.0, 0.0, 0.03)), at_height(drag, 0.1))
    move(0.4, low, at_height(drag, 0.05))
    move(0.6, None, at_height(drag, 0.2), Grip.OPEN)
    if move.cell.arms is not None:
        move(0.6, None)  # They park, so that the camera sees the garment.
