"""When a tip counts as inserted and a garment as hung."""

from typing import TYPE_CHECKING

import numpy as np

from assets.crossings import count_segment_crossings
from assets.garment import Garment
from assets.hanger import Hanger
from sim.task.arm_pair import HANGING_PLACES
from sim.task.hanger_poses import HANGING_PLACE, capsule_axes, hanging_poses, to_world
from sim.task.hanging import lift_and_wait
from sim.task.workcell import Hand, Verdict

if TYPE_CHECKING:
    from sim.table.cell import SimulatedWorkcell

COVERED = (0.95, 0.90)
"""Share of the rays from the left and from the right tip that must hit the garment."""

_STILL_ON = 0.90
_HOOK_IN_THE_OPEN = 0.5
_CLEAR_OF_TABLE = 0.02


def judge(cell: SimulatedWorkcell, envs: np.ndarray, tip: Hand) -> Verdict:
    """Cast rays from the tip. A garment on the right tip is then lifted and left to hang."""
    covered, faults = cell.coverage(envs)[:, tip], cell.faults(envs)
    inserted, hung = covered >= COVERED[tip], np.zeros(len(envs), bool)
    lifted = inserted & (faults == "") & (tip == Hand.RIGHT)
    if lifted.any():
        hung[lifted] = _stays_hung(cell, envs[lifted])
        faults[lifted] = cell.faults(envs[lifted])
    return Verdict(inserted=inserted, hung=hung, faults=faults, coverage=covered)


def keypoints(hanger: Hanger, X_world_hanger: np.ndarray) -> np.ndarray:
    """The left tip, the right tip and the top of the hook in the world [m], (3, 3)."""
    return to_world(np.vstack([hanger.tips, hanger.hook_top]), X_world_hanger)


def hanging_height(garment: Garment) -> float:
    """A height [m] of the hanger at which all of the garment is off the table."""
    return 1.1 * float(np.linalg.norm(garment.vertices, axis=1).max()) + 0.1


def is_hung(
    garment: Garment,
    positions: np.ndarray,
    hanger: Hanger,
    X_world_hanger: np.ndarray,
    coverage: np.ndarray,
) -> bool:
    """Whether the garment is off the table and on both tips, with the hook out through its neck.

    `coverage` (3,) is that of the `keypoints`.
    """
    if coverage[:2].min() < _STILL_ON or coverage[2] > _HOOK_IN_THE_OPEN:
        return False
    neck = positions[garment.neck]
    rim = np.arange(len(neck))
    lid = np.column_stack([rim, np.roll(rim, 1), np.full(len(neck), len(neck))])
    axes = capsule_axes(hanger, X_world_hanger)
    through_neck = count_segment_crossings(np.vstack([neck, neck.mean(axis=0)]), lid, axes) > 0
    return through_neck and bool(positions[:, 2].min() > _CLEAR_OF_TABLE)


def _stays_hung(cell: SimulatedWorkcell, envs: np.ndarray) -> list[bool]:
    setups = [cell.setups[env] for env in envs]
    heights = np.array([hanging_height(setup.garment) for setup in setups])
    carriers = np.full(len(envs), Hand.LEFT) if cell.arms is None else cell.arms.holders[envs]
    for carrier in np.unique(carriers):
        rows = carriers == carrier
        place = HANGING_PLACE if cell.arms is None else HANGING_PLACES[carrier]
        poses = hanging_poses(rows.sum(), heights[rows], place=place)
        lift_and_wait(cell, envs[rows], carrier, poses)
    poses, covered = cell.simulator.body_poses()[envs], cell.coverage(envs)
    return [
        is_hung(setup.garment, cell.simulator.positions(env), setup.hanger, pose, rays)
        for env, setup, pose, rays in zip(envs, setups, poses, covered, strict=True)
    ]
