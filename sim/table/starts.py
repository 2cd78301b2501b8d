"""RoboHanger's start state: a garment held by its shoulders and trailed onto the table."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim.physics.lanes import DEVICE
from sim.physics.simulator import Simulator
from sim.physics.stepping import SOURCE
from sim.physics.world import World
from sim.task.collar import NOMINAL, to_table, turned
from sim.task.workcell import Grip
from sim.wardrobe import Setup

AIR_DRAG = 2.0
"""Rate [1/s] at which still air slows the cloth."""
_SWING_DRAG = 6.0
_WAYPOINTS = (
    (0.7, (0.08, 0.73), (0.12, 0.77)),
    (0.7, (0.28, 0.28), (0.32, 0.32)),
    (0.6, (0.46, 0.02), (0.50, 0.04)),
)
"""Seconds, and the lowest and highest (y, z) [m] of the shoulders."""
_RECIPE = str(SOURCE).encode() + Path(__file__).read_bytes()


def start_key(setup: Setup, time_step_scale: float) -> str:
    """A hash of everything that a start state depends on, this code and the solver's included."""
    friction = (setup.friction.cloth, setup.friction.table)
    numbers = repr(
        (setup.seed, setup.wrinkled, setup.fabric, friction, time_step_scale, DEVICE)
    ).encode()
    mesh = setup.garment.vertices.tobytes() + setup.garment.faces.tobytes()
    return hashlib.sha256(_RECIPE + numbers + mesh).hexdigest()


def trail_onto_table(
    simulator: Simulator, envs: np.ndarray, setups: Sequence[Setup], time_step_scale: float
) -> None:
    """Load each setup's garment, without its hanger, and lay it out."""
    paths = []
    for env, setup in zip(envs, setups, strict=True):
        rng = np.random.default_rng([setup.seed, 1])
        paths.append(_shoulder_path(rng, setup.wrinkled))
        simulator.load(env, _held_in_the_air(setup, rng, time_step_scale))
    simulator.advance(1.0, envs, air_drag=_SWING_DRAG)
    apart = np.diff(simulator.hand_positions(envs)[..., 0], axis=1)
    for (seconds, _, _), waypoint in zip(_WAYPOINTS, np.swapaxes(paths, 0, 1), strict=True):
        hands = np.repeat(waypoint[:, None, :3], 2, axis=1)
        hands[..., :2] += (apart * [-0.5, 0.5])[..., None] * waypoint[:, None, 3:]
        simulator.advance(seconds, envs, hands=hands, air_drag=AIR_DRAG)
    simulator.advance(1.0, envs, grasp=(Grip.OPEN, Grip.OPEN), air_drag=AIR_DRAG)


def laid_out(state: np.ndarray, setup: Setup) -> np.ndarray:
    """Positions and velocities (2, V, 3) from `trail_onto_table`, moved to the setup's collar."""
    placed = state.astype(float)
    placed[0, :, :2] = to_table(placed[:1, :, :2] - NOMINAL[:2], setup.collar[None])
    placed[1, :, :2] = turned(placed[1, :, :2], setup.collar[2])
    return placed


def _shoulder_path(rng: np.random.Generator, wrinkled: bool) -> np.ndarray:
    """For each waypoint, the hands' midpoint [m] and the line between them, (3, 3 + 2).

    That line is (1, 0) while the garment hangs.
    """
    x, spread = rng.uniform(-0.01, 0.01), rng.uniform(1.0, 1.2)
    path = np.array([[x, *rng.uniform(low, high), spread, 0.0] for _, low, high in _WAYPOINTS])
    if wrinkled:  # Carelessly: swaying, twisting, slack between the hands, and dropped.
        path[:2, 0] += rng.uniform(-0.08, 0.08, 2)
        path[2, 2] += rng.uniform(0.0, 0.05)
        twists = rng.uniform(-1, 1, 3) * np.radians([25, 25, 5])
        path[:, 3:] = turned((rng.uniform(0.8, 1.1), 0.0), twists)
    return path


def _held_in_the_air(setup: Setup, rng: np.random.Generator, time_step_scale: float) -> World:
    garment = setup.garment
    rest = garment.vertices.astype(float)
    spots = rest[list(garment.neck_sides)] + [(-0.03, -0.01, 0), (0.03, -0.01, 0)]
    spots[:, :2] += rng.uniform(-0.014, 0.014, (2, 2))
    distances = np.linalg.norm(rest - spots[:, None], axis=2)
    # A patch of fixed size, unlike a single vertex, pulls the same at any resolution.
    left, right = (np.flatnonzero(row <= max(0.012, row.min())) for row in distances)
    positions = rest + np.array([0.0, 0.65, 0.75])
    drift, spin = np.append(rng.normal(0, 0.1, 2), 0), rng.normal(0, 0.05, 3)
    return World(
        mesh=setup.mesh,
        positions=positions,
        velocities=drift
        + np.cross(spin, rest - rest.mean(axis=0))
        + rng.normal(0, 0.02, rest.shape),
        fabric=setup.fabric,
        friction=setup.friction,
        hands=np.array([positions[left].mean(axis=0), positions[right].mean(axis=0)]),
        held=(left, right),
        time_step_scale=time_step_scale,
    )
