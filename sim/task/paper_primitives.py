"""RoboHanger's two primitives, for any `Workcell`. docs/primitives.md lists the waypoints."""

import numpy as np

from assets.hanger import Hanger
from sim.task.collar import turned
from sim.task.hanger_poses import (
    at_height,
    each_to_world,
    hanging_poses,
    poses_at,
    shifted,
    tips_of,
    yaws_of,
)
from sim.task.motion import Motion
from sim.task.workcell import Grip, Hand

BOXES = np.array(
    [
        [[(-0.06, -0.08), (0.06, 0.04)], [(-0.15, -0.15), (0.05, 0.05)]],
        [[(-0.05, -0.10), (0.15, 0.05)], [(0.09, -0.15), (0.19, -0.05)]],
    ]
)


def pressing_poses(hangers: list[Hanger], press: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    """`X_world_hanger` with the left tip pressing on table points (n, 2)."""
    return poses_at(at_height(press, 0.025), yaws + np.pi / 4, local=tips_of(hangers, Hand.LEFT))


def press_and_lift(move: Motion, points: np.ndarray, yaws: np.ndarray) -> None:
    """Press the left tip into the neck, lift the collar, and slide the tip under it."""
    pressed, lift = pressing_poses(move.hangers, points[:, 0], yaws), points[:, 1]
    slide = at_height(turned((-0.062, -0.0625), yaws), 0.0)

    move(0.8, shifted(pressed, (0, 0, 0.175)))
    move(0.4, shifted(pressed, (0, 0, 0.055)))
    move(0.4, pressed)
    grasp = _reach_for_cloth(move, lift, pressed)
    lifted = at_height(lift, np.maximum(0.08, grasp[:, 2] + 0.05))
    move(0.4, pressed, lifted, Grip.CLOSE)
    move(0.7, shifted(pressed, slide))
    move(0.5, shifted(pressed, slide), lifted + at_height(turned((-0.2, 0), yaws), 0.1), Grip.OPEN)
    move(0.7, shifted(pressed, 2 * slide))
    move(1.0, None)
    move.unless_given_up()


def drag_and_rotate(move: Motion, points: np.ndarray, yaws: np.ndarray) -> None:
    """Drag the collar round the right tip, turn the hanger into the shoulder, and raise it."""
    lying, tips = move.cell.hanger_poses(move.envs), tips_of(move.hangers, Hand.RIGHT)
    raised = poses_at(at_height(lying[:, :2, 3], 0.04), yaws_of(lying))
    drag, rotate, tip = points[:, 0], points[:, 1], each_to_world(tips, raised)[:, :2]

    move(0.5, None)
    move(0.5, raised)
    _reach_for_cloth(move, drag, raised)
    move(0.4, raised, at_height(drag, 0.07), Grip.CLOSE)
    move(1.0, raised, at_height(tip + turned((0.10, 0.0), yaws), 0.07))
    move(0.5, raised, at_height(tip + turned((0.08, 0.06), yaws), 0.07))
    move(1.5, poses_at(at_height(rotate, 0.04), yaws, local=tips))
    move = move.unless_given_up()
    move(0.75, hanging_poses(len(yaws), 0.2, roll=np.pi / 4), grip=Grip.OPEN)
    move(0.75, hanging_poses(len(yaws), 0.4))
    move(1.0, hanging_poses(len(yaws), 0.4))


def _reach_for_cloth(move: Motion, xy: np.ndarray, X_world_hanger: np.ndarray) -> np.ndarray:
    """Bring the hand down to just above the top layer, and return where it is (n, 3)."""
    for height in (0.2, 0.08):
        move(0.4, X_world_hanger, at_height(xy, height))
    grasp = move.grasp_points(xy, highest=0.065)
    move(0.3, X_world_hanger, grasp)
    return grasp
