"""Press-and-lift that parts the two panels. docs/primitives.md says why each move is there."""

import numpy as np

from assets.hanger import Hanger
from sim.task.collar import turned
from sim.task.hanger_poses import at_height, poses_at, shifted, tips_of
from sim.task.motion import Motion
from sim.task.workcell import Grip, Hand

BOXES = np.array([[(-0.06, -0.11), (0.06, 0.01)], [(-0.13, -0.18), (0.02, -0.03)]])
RESTING_OFFSET = (-0.052, 0.075)
"""From the press point to where the hanger's grasp point is left [m], in the collar's frame."""
RESTING_YAW = np.radians(66)

_ENTRY_YAW, _ENTRY_PITCH = np.radians(55), np.radians(15)
_PRESS_HEIGHT, _RELEASE_HEIGHT = 0.016, 0.035
_FLAP_LIMITS = (0.05, 0.11)
_SLACK = 0.028
"""The hand rises by the flap, from press point to lift point within those limits, and this [m]."""
_SHORT_OF_TIP, _HEADROOM = 0.018, 0.034
"""The hand stops this far [m] before the tip, which then rises to this far below it."""
_BACK_FROM_TIP, _BESIDE_TIP = 0.013, 0.031
"""Where the hand takes hold again [m]."""
_COLLAR_ON_STEM = (-0.026, 0.035)
"""Where it then brings the collar, in the hanger's frame [m]."""
_HANGER_SINKS, _HAND_SINKS = 0.025, 0.005
"""Meanwhile, from the tip's height [m]. A higher hand would drag the right shoulder along."""


def pressing_poses(hangers: list[Hanger], press: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    """`X_world_hanger` with the left tip pressing on table points (n, 2)."""
    return poses_at(
        at_height(press, _PRESS_HEIGHT),
        yaws + _ENTRY_YAW,
        pitch=_ENTRY_PITCH,
        local=tips_of(hangers, Hand.LEFT),
    )


def press_and_lift(move: Motion, points: np.ndarray, yaws: np.ndarray) -> None:
    """Hang the front of the collar over the left tip, take it there, and slide the hanger in."""
    press, lift = points[:, 0], points[:, 1]
    flap = np.linalg.norm(lift - press, axis=1)
    inwards = (lift - press) / flap[:, None]
    top = flap.clip(*_FLAP_LIMITS) + _SLACK
    pressed = pressing_poses(move.hangers, press, yaws)

    move(0.8, shifted(pressed, (0, 0, 0.12)), at_height(lift, 0.2))
    move(0.4, pressed, at_height(lift, 0.12))
    move(0.3, pressed, move.grasp_points(lift, highest=0.1))

    # The tip holds the back panel down, so the front one hangs free of it as the hand comes over.
    move(0.3, pressed, at_height((press + lift) / 2, 0.8 * top), Grip.CLOSE)
    move(0.3, pressed, at_height(press + _SHORT_OF_TIP * inwards, top))
    tip_height, tips = top - _HEADROOM, tips_of(move.hangers, Hand.LEFT)
    raised = poses_at(at_height(press, tip_height), yaws + _ENTRY_YAW, local=tips)
    move(0.3, raised)

    # The back panel drops away, and the hand takes what is left hanging beside the tip.
    beside = press - _BACK_FROM_TIP * inwards + _BESIDE_TIP * turned(inwards, -np.pi / 2)
    move(0.3, raised, at_height(beside, tip_height + 0.005), Grip.OPEN)
    origins, resting_yaws = press + turned(RESTING_OFFSET, yaws), yaws + RESTING_YAW
    inserted = poses_at(at_height(origins, tip_height - _HANGER_SINKS), resting_yaws)
    collar = at_height(origins + turned(_COLLAR_ON_STEM, resting_yaws), tip_height - _HAND_SINKS)
    move(0.8, inserted, collar, Grip.CLOSE)
    resting = poses_at(at_height(origins, _RELEASE_HEIGHT), resting_yaws)
    move(0.3, resting, collar + np.array([0.0, 0.0, 0.1]), Grip.OPEN)
    move(0.6, None)
    move.unless_given_up()
