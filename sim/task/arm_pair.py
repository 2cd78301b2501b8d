"""Two UR5e arms over the table: where they stand, how they hold things, and what they may hit.

Joints are (..., 2, 6) [rad] and tool poses (..., 2, 4, 4), the left arm's first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assets.errors import InputError
from assets.hanger import Hanger
from sim.task.clearance import gap, pair_gaps, self_gap, table_gap
from sim.task.hanger_grasp import GRASP_TILT, leaning
from sim.task.hanger_poses import poses_at
from sim.task.kinematics import Arm

GRASPS = np.stack([leaning(GRASP_TILT), leaning(np.radians(20), np.pi)])
"""`X_hanger_tool` of each hand. The right one leans away from the hook, where the left one draws
the collar up the stem."""
PINCHES = np.stack([leaning(np.radians(35), np.radians(110)), leaning(np.radians(30), -np.pi / 2)])
"""How each hand is turned in the world while it works the cloth: leaning away from the other."""
HOME = poses_at(np.array([[0.62, 0.42, 0.3]]), np.radians(30))[0]
"""`X_world_hanger` in the parked right hand, out of the camera's way."""
PARKS = np.stack([poses_at(np.array([[-0.55, 0.42, 0.3]]), 0.0)[0] @ PINCHES[0], HOME @ GRASPS[1]])
HANGING_PLACES = np.array([(-0.15, 0.75), (0.15, 0.75)])
"""Over where [m] each arm can lift a garment clear of the table."""

_BRANCH = slice(5, 6)
"""Elbow up, with the wrist's last joint below the others."""
_STRADDLING = 0.03
"""Fingertips this near [m] to the hanger's grasp point have its stem between them."""


@dataclass(frozen=True, eq=False)
class ArmPair:
    arms: tuple[Arm, Arm]
    margin: float = 0.01
    """The room [m] that a plan leaves round every part but the fingers."""

    @cached_property
    def parked(self) -> np.ndarray:
        joints = self.inverse(PARKS)
        if np.isnan(joints).any():
            raise InputError(
                f"The arms cannot reach their parking places, {PARKS[:, :3, 3].tolist()} m. Mount "
                "them as docs/arms.md shows, and give their bases in the table's frame."
            )
        return joints

    def forward(self, joints: np.ndarray) -> np.ndarray:
        return np.stack([arm.forward(joints[..., at, :]) for at, arm in enumerate(self.arms)], -3)

    def inverse(self, tools: np.ndarray) -> np.ndarray:
        """From -pi to pi, always on one branch, and NaN where out of reach."""
        solutions = [
            arm.solutions(tools[..., at, :, :], _BRANCH) for at, arm in enumerate(self.arms)
        ]
        return np.concatenate(solutions, axis=-2)

    def capsules(self, joints: np.ndarray) -> np.ndarray:
        """(..., 2, 10, 7), with the columns."""
        parts = [arm.capsules_on_column(joints[..., at, :]) for at, arm in enumerate(self.arms)]
        return np.stack(parts, -3)

    def collisions(
        self, joints: np.ndarray, hanger: tuple[np.ndarray, np.ndarray] | None = None
    ) -> np.ndarray:
        """What would touch, `margin` included, in words or as an empty string, (...).

        `hanger` is its own capsules (..., K, 7) and `X_world_hanger` (..., 4, 4).
        """
        parts = self.capsules(joints)
        parts[..., :-1, 6] += self.margin
        causes = np.full(joints.shape[:-2], "", object)
        if hanger is not None:
            gaps = pair_gaps(parts, placed(*hanger)[..., None, :, :]).min(axis=-1)
            from_stem = parts[..., -1, 3:6] - hanger[1][..., None, :3, 3]
            gaps[..., -1][np.linalg.norm(from_stem, axis=-1) < _STRADDLING] = np.inf
            causes[(gaps < 0).any(axis=(-2, -1))] = "an arm hits the hanger"
        causes[(self_gap(parts) < 0).any(axis=-1)] = "an arm hits itself"
        causes[(table_gap(parts) < 0).any(axis=-1)] = "an arm hits the table"
        causes[gap(parts[..., 0, :, :], parts[..., 1, :, :]) < 0] = "the arms hit each other"
        return causes


def stacked_capsules(hangers: Sequence[Hanger]) -> np.ndarray:
    """(n, K, 7). A hanger with fewer than K repeats some."""
    most = max(len(hanger.capsules) for hanger in hangers)
    return np.array([np.resize(hanger.capsules, (most, 7)) for hanger in hangers], float)


def placed(capsules: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Capsules (..., K, 7) of bodies at poses (..., 4, 4), in the world."""
    turn, origin = poses[..., :3, :3].swapaxes(-1, -2), poses[..., None, :3, 3]
    start, end = capsules[..., :3] @ turn + origin, capsules[..., 3:6] @ turn + origin
    radii = np.broadcast_to(capsules[..., 6:], (*start.shape[:-1], 1))
    return np.concatenate([start, end, radii], axis=-1)


UR5E_PAIR = ArmPair(
    (
        Arm(poses_at(np.array([[-0.55, 0.8, 0.5]]), np.radians(135))[0]),
        Arm(poses_at(np.array([[0.55, 0.8, 0.5]]), np.radians(45))[0]),
    )
)
"""On columns at the far side of the table, from where they hide little of the garment."""
