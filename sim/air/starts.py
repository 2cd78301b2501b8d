"""Start states: the free shoulder is dropped, and the hanger is at home or has missed."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from assets import ur5e
from assets.garment import Garment
from sim.air import collar
from sim.physics.simulator import Simulator
from sim.physics.world import Body, World
from sim.task.air_station import (
    GRIP,
    HANGER_ARM,
    HOME_TILT,
    HOOK_GRASP,
    X_TOOL_HANGER,
    hanger_poses,
    joints_for,
)
from sim.task.air_task import HOME
from sim.task.workcell import Grip
from sim.wardrobe import Setup

_FROM_THE_NECK = 0.03
"""How far along the shoulder the shirt is held [m]."""
_PINCH_RADIUS, _FEWEST_PINCHED = 0.031, 5
_GRIP_YAW = np.radians(20.0)
_LIFTED = ((-0.5, -0.5), (0.3, 0.5))
"""The least and most elevation and azimuth [rad] from which the free shoulder is dropped."""
_OPEN_COLLAR, _DROPS = 0.002, 8
"""The area [m^2] that a collar must show from above, and how often it is tried for."""
_CALMING_DRAG = 5.0
"""[1/s]. It stands in for the wait until the shirt has stopped swinging."""


def hang_shirts(simulator: Simulator, envs: np.ndarray, setups: Sequence[Setup]) -> None:
    """Drop each shirt's free shoulder, and again for as long as its collar falls shut."""
    rows = np.arange(len(envs))
    for attempt in range(_DROPS):
        dropped = [setups[row] for row in rows.tolist()]
        _drop_shoulders(simulator, envs[rows], dropped, attempt)
        loops = [
            collar.trace(setup.garment, simulator.positions(env))
            for env, setup in zip(envs[rows], dropped, strict=True)
        ]
        if not len(rows := rows[collar.open_areas(np.array(loops)) < _OPEN_COLLAR]):
            return


def _drop_shoulders(
    simulator: Simulator, envs: np.ndarray, setups: Sequence[Setup], attempt: int
) -> None:
    """Load each shirt, held by both shoulders, then swing the free one aside and let it go."""
    hands = np.tile(GRIP, (len(envs), 2, 1))
    for row, (env, setup) in enumerate(zip(envs, setups, strict=True)):
        rng = np.random.default_rng([setup.seed, 1, attempt])
        world = _held_by_both_shoulders(setup, rng.uniform(-_GRIP_YAW, _GRIP_YAW))
        simulator.load(env, world)
        swing = Rotation.from_euler("yz", rng.uniform(*_LIFTED))
        hands[row, 1] += rng.uniform(0.95, 1.1) * swing.apply(world.hands[1] - GRIP)
    home = np.tile(HANGER_ARM.forward(HOME) @ X_TOOL_HANGER, (len(envs), 1, 1))
    simulator.advance(0.6, envs, hands=hands, X_world_body=home, air_drag=_CALMING_DRAG)
    simulator.advance(1.6, envs, grasp=(0, Grip.OPEN), X_world_body=home, air_drag=_CALMING_DRAG)


def miss_the_collar(simulator: Simulator, envs: np.ndarray, setups: Sequence[Setup]) -> np.ndarray:
    """Bring each first tip beside the shirt, below the collar. Return the arms' joints (n, 6)."""
    origins = np.empty((3, len(envs), 3))
    tilts = np.empty(len(envs))
    for row, (env, setup) in enumerate(zip(envs, setups, strict=True)):
        rng = np.random.default_rng([setup.seed, 2])
        loop = collar.trace(setup.garment, simulator.positions(env))
        mouth, side = collar.mouths(loop[None])[0], rng.uniform(-1.5, 1.5)
        outwards = np.array([-np.cos(side), np.sin(side), 0.0])
        tip = mouth + (((loop - mouth) @ outwards).max() + rng.uniform(0.01, 0.05)) * outwards
        tip[2] = loop[:, 2].min() - rng.uniform(0.02, 0.1)
        tilts[row] = HOME_TILT + rng.uniform(-0.08, 0.08)
        tip -= hanger_poses(np.zeros((1, 3)), tilts[row])[0, :3, :3] @ setup.hanger.tips[0]
        origins[:, row] = tip + np.array([-0.2, 0.0, 0.0]), tip + 0.05 * outwards, tip
    for waypoint in origins:
        poses = hanger_poses(waypoint, tilts)
        simulator.advance(0.3, envs, X_world_body=poses, air_drag=_CALMING_DRAG)
    return joints_for(poses)


def _held_by_both_shoulders(setup: Setup, yaw: float) -> World:
    garment = setup.garment
    rest = garment.vertices.astype(float)
    free, held = (_pinch(garment, side) for side in (0, 1))
    upright = Rotation.from_euler("xz", [np.pi / 2, yaw])
    positions = upright.apply(rest - rest[held].mean(axis=0))
    positions += GRIP - (0.0, 0.0, positions[held, 2].max())
    fingers = [
        *HOOK_GRASP,
        *(HOOK_GRASP + np.array([0.0, 0.0, ur5e.FINGER_LENGTH])),
        ur5e.FINGERS_RADIUS,
    ]
    housing = HOOK_GRASP + np.outer((ur5e.FINGER_LENGTH + ur5e.GRIPPER_RADIUS, 0.3), (0, 0, 1))
    return World(
        mesh=setup.mesh,
        positions=positions,
        fabric=setup.fabric,
        friction=setup.friction,
        body=Body(
            capsules=np.vstack(
                [setup.hanger.capsules, fingers, [*housing.flat, ur5e.GRIPPER_RADIUS]]
            ),
            X_world_body=HANGER_ARM.forward(HOME) @ X_TOOL_HANGER,
        ),
        hands=np.array([GRIP, positions[free].mean(axis=0)]),
        held=(held, free),
    )


def _pinch(garment: Garment, side: int) -> np.ndarray:
    """The vertices that fingers take on the left (0) or right (1) shoulder."""
    spot = garment.vertices[garment.neck_sides[side]]
    spot = spot + _FROM_THE_NECK * np.array([2 * side - 1, -0.4, 0.0])
    distances = np.linalg.norm(garment.vertices - spot, axis=1)
    return distances.argsort()[: max((distances < _PINCH_RADIUS).sum(), _FEWEST_PINCHED)]
