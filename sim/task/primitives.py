"""RoboHanger's two primitives, for any `Workcell`. docs/envs.md lists the waypoints."""

from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from assets.hanger import Hanger
from sim.task.workcell import Grip, Hand, Move, Workcell

INSERTION_YAW = np.pi / 4
FINGER_RADIUS = 0.02
"""A hand nearer than this [m] to the hanger, seen from above, would hit it."""

_SLIDE = np.array([-0.062, -0.0625, 0.0])
_HANGING_PLACE = (0.0, 0.5)


def press_and_lift(cell: Workcell, envs: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Press the left tip into the neck, lift the collar, and slide the tip under it.

    `points` (n, 2, 2) are the press and lift points [m]. Returns which envs stay still because
    the hand would hit the hanger.
    """
    poses = pressing_poses([cell.hanger(env) for env in envs], points[:, 0])
    blocked = _blocked(cell, envs, poses, points[:, 1])
    envs, lift, pressed = envs[~blocked], points[~blocked, 1], poses[~blocked]
    move = partial(_move, cell, envs, Hand.LEFT)

    move(0.8, _shifted(pressed, (0, 0, 0.175)))
    move(0.4, _shifted(pressed, (0, 0, 0.055)))
    move(0.4, pressed)
    grasp = _reach_for_cloth(cell, envs, Hand.LEFT, lift, pressed)
    lifted = _at_height(lift, np.maximum(0.08, grasp[:, 2] + 0.05))
    move(0.4, pressed, lifted, Grip.CLOSE)
    move(0.7, _shifted(pressed, _SLIDE))
    move(0.5, _shifted(pressed, _SLIDE), lifted + np.array([-0.2, 0, 0.1]), Grip.OPEN)
    move(0.7, _shifted(pressed, 2 * _SLIDE))
    move(1.0, None)
    return blocked


def drag_and_rotate(cell: Workcell, envs: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Drag the collar round the right tip, turn the hanger into the shoulder, and raise it.

    `points` (n, 2, 2) are the drag and rotate points [m]. Returns which envs stay still because
    the hand would hit the hanger.
    """
    lying = cell.hanger_poses(envs)
    yaws = np.arctan2(lying[:, 1, 0], lying[:, 0, 0])
    poses = _level_poses(yaws, np.zeros((len(envs), 3)), _at_height(lying[:, :2, 3], 0.04))
    blocked = _blocked(cell, envs, poses, points[:, 0])
    envs, raised = envs[~blocked], poses[~blocked]
    drag, rotate = points[~blocked, 0], points[~blocked, 1]
    tips = np.array([cell.hanger(env).tips[Hand.RIGHT] for env in envs]).reshape(-1, 3)
    tip = (np.einsum("nij,nj->ni", raised[:, :3, :3], tips) + raised[:, :3, 3])[:, :2]
    move = partial(_move, cell, envs, Hand.RIGHT)

    move(0.5, None)
    move(0.5, raised)
    _reach_for_cloth(cell, envs, Hand.RIGHT, drag, raised)
    move(0.4, raised, _at_height(drag, 0.07), Grip.CLOSE)
    move(1.0, raised, _at_height(tip + np.array([0.10, 0.0]), 0.07))
    move(0.5, raised, _at_height(tip + np.array([0.08, 0.06]), 0.07))
    move(1.5, _level_poses(np.zeros(len(envs)), tips, _at_height(rotate, 0.04)))
    move(0.75, hanging_poses(len(envs), 0.2, tilt=np.pi / 4), grip=Grip.OPEN)
    move(0.75, hanging_poses(len(envs), 0.4))
    move(1.0, hanging_poses(len(envs), 0.4))
    return blocked


def pressing_poses(hangers: list[Hanger], press: np.ndarray) -> np.ndarray:
    """`X_world_hanger` (n, 4, 4) with the left tip pressing on table points (n, 2)."""
    tips = np.array([hanger.tips[Hand.LEFT] for hanger in hangers]).reshape(-1, 3)
    return _level_poses(np.full(len(tips), INSERTION_YAW), tips, _at_height(press, 0.025))


def hanging_poses(count: int, heights: np.ndarray | float, tilt: float = np.pi / 2) -> np.ndarray:
    """`X_world_hanger` (count, 4, 4) over the middle of the table, upright unless tilted less."""
    poses = np.tile(np.eye(4), (count, 1, 1))
    poses[:, :3, :3] = Rotation.from_euler("x", tilt).as_matrix()
    poses[:, :2, 3], poses[:, 2, 3] = _HANGING_PLACE, heights
    return poses


def clearance(hanger: Hanger, X_world_hanger: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Distance [m] from table points (k, 2) to the hanger's outline, seen from above, (k,)."""
    ends = (
        hanger.capsules[:, :6].reshape(-1, 2, 3) @ X_world_hanger[:2, :3].T + X_world_hanger[:2, 3]
    )
    axes, offsets = ends[:, 1] - ends[:, 0], xy[:, None] - ends[:, 0]
    along = ((offsets * axes).sum(axis=2) / ((axes**2).sum(axis=1) + 1e-12)).clip(0, 1)
    return (np.linalg.norm(offsets - along[..., None] * axes, axis=2) - hanger.capsules[:, 6]).min(
        axis=1
    )


def _blocked(cell: Workcell, envs: np.ndarray, poses: np.ndarray, grasps: np.ndarray) -> np.ndarray:
    gaps = [
        clearance(cell.hanger(env), poses[row], grasps[row, None])[0]
        for row, env in enumerate(envs)
    ]
    return np.array(gaps) < FINGER_RADIUS


def _move(
    cell: Workcell,
    envs: np.ndarray,
    hand: Hand,
    seconds: float,
    hanger: np.ndarray | None,
    to: np.ndarray | None = None,
    grip: Grip = Grip.KEEP,
) -> None:
    cell.move(envs, Move(seconds=seconds, hand=hand, grip=grip, position=to, X_world_hanger=hanger))


def _reach_for_cloth(
    cell: Workcell, envs: np.ndarray, hand: Hand, xy: np.ndarray, X_world_hanger: np.ndarray
) -> np.ndarray:
    """Bring a hand down to just above the top layer, and return where it is (n, 3)."""
    for height in (0.2, 0.08):
        _move(cell, envs, hand, 0.4, X_world_hanger, _at_height(xy, height))
    grasp = _at_height(xy, np.minimum(cell.cloth_heights(envs, xy), 0.065) + 0.015)
    _move(cell, envs, hand, 0.3, X_world_hanger, grasp)
    return grasp


def _at_height(xy: np.ndarray, heights: np.ndarray | float) -> np.ndarray:
    return np.column_stack([xy, np.broadcast_to(heights, len(xy))])


def _level_poses(yaws: np.ndarray, local: np.ndarray, world: np.ndarray) -> np.ndarray:
    """Level poses that put the hanger's points `local` (n, 3) at `world` (n, 3)."""
    poses = np.tile(np.eye(4), (len(yaws), 1, 1))
    poses[:, 0, 0] = poses[:, 1, 1] = np.cos(yaws)
    poses[:, 1, 0], poses[:, 0, 1] = np.sin(yaws), -np.sin(yaws)
    poses[:, :3, 3] = world - np.einsum("nij,nj->ni", poses[:, :3, :3], local)
    return poses


def _shifted(poses: np.ndarray, offset: np.ndarray | tuple[float, float, float]) -> np.ndarray:
    moved = poses.copy()
    moved[:, :3, 3] += offset
    return moved
