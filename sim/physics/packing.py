"""Lays a `World` out as one environment's stretch of each solver array."""

import numpy as np
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from sim.physics.columns import (
    BODY_EDGES,
    BODY_POINTS,
    FAR_FROM_PATH,
    GROUP,
    HANDS,
    Box,
    Count,
    Motion,
    Setting,
    Vertex,
)
from sim.physics.step_table import step_table
from sim.physics.timing import TICK, choose_timing
from sim.physics.world import World

_GRASP_RADIUS = 0.02


def pose_numbers(X_world_body: np.ndarray) -> np.ndarray:
    """(..., 4, 4) poses as (..., 7) positions and quaternions."""
    quaternions = Rotation.from_matrix(X_world_body[..., :3, :3]).as_quat()
    return np.concatenate([X_world_body[..., :3, 3], quaternions], axis=-1)


def pack_world(world: World, width: int, lanes: int) -> dict[str, np.ndarray]:
    """The leading entries of each array that has to be written, by name."""
    mesh, fabric = world.mesh, world.fabric
    if np.shape(world.positions) != mesh.vertices.shape:
        raise InputError(f"positions must have the mesh's shape, {mesh.vertices.shape}.")
    timing = choose_timing(mesh, fabric, world.time_step_scale)
    unit_mass = timing.masses.mean()
    body_points, body_edges = _body_elements(world)
    elements, first_edge, first_triangle = _elements(world, len(body_points), body_edges)

    vertices = _padded(np.zeros((BODY_POINTS + len(mesh.vertices), Vertex.SIZE)))
    cloth = vertices[BODY_POINTS : BODY_POINTS + len(mesh.vertices)]
    cloth[:, Vertex.POSITION : Vertex.POSITION + 3] = world.positions
    cloth[:, Vertex.VELOCITY : Vertex.VELOCITY + 3] = world.velocities
    cloth[:, Vertex.MEAN_VELOCITY : Vertex.MEAN_VELOCITY + 3] = world.velocities
    cloth[:, Vertex.MASS] = timing.masses / unit_mass
    for hand, held in enumerate(world.held):
        cloth[held, Vertex.HOLDER] = hand + 1

    settings, motion = np.zeros(Setting.SIZE), np.zeros(Motion.SIZE)
    settings[Setting.STEP] = TICK / timing.steps_per_tick
    settings[Setting.SUBSTEP] = settings[Setting.STEP] / timing.substeps
    settings[Setting.BENDING_DAMPING] = timing.bending_damping
    settings[Setting.UNIT_MASS] = unit_mass
    settings[Setting.THICKNESS] = timing.thickness
    settings[Setting.CLOTH_FRICTION] = world.friction.cloth
    settings[Setting.TABLE_FRICTION] = world.friction.table
    settings[Setting.BODY_FRICTION] = world.friction.body
    settings[Setting.GRIP_LIMIT] = min(world.grip_limit / unit_mass, 1e30)
    settings[Setting.GRASP_RADIUS] = max(_GRASP_RADIUS, 0.75 * mesh.edge_length)
    settings[Setting.WAKING_DISTANCE] = mesh.longest_edge + 2 * timing.thickness
    settings[Setting.GRAVITY : Setting.GRAVITY + 3] = world.gravity
    motion[Motion.HAND_POSITION : Motion.HAND_POSITION + world.hands.size] = world.hands.ravel()
    pose = np.eye(4)
    if world.body is not None:
        pose = world.body.X_world_body
        mass, centre, inertia = world.body.mass_properties()
        settings[Setting.BODY_MASS] = mass / unit_mass
        settings[Setting.BODY_INERTIA : Setting.BODY_INERTIA + 3] = inertia / unit_mass
        settings[Setting.BODY_CENTRE : Setting.BODY_CENTRE + 3] = centre
        body = vertices[: len(body_points)]
        body[:, Vertex.POSITION : Vertex.POSITION + 3] = (
            body_points[:, :3] @ pose[:3, :3].T + pose[:3, 3]
        )
        body[:, Vertex.RADIUS] = body_points[:, 3]
    motion[Motion.BODY_POSE : Motion.BODY_POSE + 7] = pose_numbers(pose)
    ends = _ends(world.grippers)
    grippers = vertices[BODY_POINTS - len(ends) : BODY_POINTS]
    grippers[:, Vertex.POSITION : Vertex.POSITION + 3] = ends[:, :3]
    grippers[:, Vertex.RADIUS] = ends[:, 3]
    settings[Setting.GRIPPER_GOAL : Setting.GRIPPER_GOAL + 3 * len(ends)] = ends[:, :3].ravel()
    positions = vertices[:, Vertex.POSITION : Vertex.POSITION + 3]
    vertices[:, Vertex.PATH_END : Vertex.PATH_END + 3] = positions + FAR_FROM_PATH

    counts = np.zeros(Count.SIZE, np.int32)
    counts[Count.VERTICES] = len(vertices)
    counts[Count.FIRST_EDGE], counts[Count.FIRST_TRIANGLE] = first_edge, first_triangle
    counts[Count.ELEMENTS], counts[Count.BODY_POINTS] = len(elements), len(body_points)
    counts[Count.STEPS_PER_TICK], counts[Count.SUBSTEPS] = timing.steps_per_tick, timing.substeps
    counts[Count.SELF_CONTACT] = world.self_contact
    counts[Count.GRIPPER_CAPSULES] = world.grippers.shape[1]
    table = step_table(mesh, width * lanes)
    counts[[Count.STRETCH_STEPS, Count.BENDING_STEPS]] = table.turns
    steps = table.fill(world.positions, fabric, unit_mass)

    boxes = np.zeros((len(elements), Box.SIZE), np.float32)
    boxes[:, Box.CORNERS :] = elements[:, :3]
    return {
        "settings": settings,
        "motion": motion,
        "counts": counts,
        "pulls": np.zeros((HANDS, 4)),
        "vertices": _in_blocks(vertices, width),
        "positions": np.column_stack([positions, vertices[:, Vertex.RADIUS]]),
        "forces": np.zeros((len(vertices), 4)),
        "body_points": body_points,
        "elements": elements,
        "steps": _in_blocks(steps, width),
        "step_ids": _in_blocks(table.ids, width),
        "boxes": _in_blocks(boxes, width),
    }


def _padded(rows: np.ndarray) -> np.ndarray:
    return np.pad(rows, ((0, -len(rows) % GROUP), (0, 0)))


def _in_blocks(rows: np.ndarray, width: int) -> np.ndarray:
    """(items, columns) as wide rows: every column of the first `width` items, then of the next."""
    return rows.reshape(-1, width, rows.shape[1]).transpose(0, 2, 1).reshape(-1, width)


def _ends(capsules: np.ndarray) -> np.ndarray:
    """Capsules (..., 7) as two points each, with their radii (P, 4)."""
    return capsules[..., [0, 1, 2, 6, 3, 4, 5, 6]].reshape(-1, 4)


def _body_elements(world: World) -> tuple[np.ndarray, np.ndarray]:
    """The distinct capsule ends with their radii (P, 4), and the two ids of each capsule."""
    capsules = np.zeros((0, 7)) if world.body is None else world.body.capsules
    points, ids = np.unique(_ends(capsules), axis=0, return_inverse=True)
    return points, ids.reshape(-1, 2)


def _elements(
    world: World, body_points: int, body_edges: np.ndarray
) -> tuple[np.ndarray, int, int]:
    """All elements' corners (N, 4), and where the edges and the triangles start."""
    topology = world.mesh.topology
    points = np.zeros((BODY_POINTS + len(topology.points), 4), np.int32)
    grippers = np.arange(BODY_POINTS - len(_ends(world.grippers)), BODY_POINTS)
    rigid = np.concatenate([np.arange(body_points), grippers])
    points[rigid, 0] = rigid
    points[BODY_POINTS:, 0] = BODY_POINTS + topology.points
    # An element is in use when its first two corners differ.
    points[rigid, 1] = points[BODY_POINTS:, 1] = -1
    edges = np.zeros((BODY_EDGES + len(topology.edges), 4), np.int32)
    edges[: len(body_edges), :2] = body_edges
    edges[grippers[::2] // 2, :2] = grippers.reshape(-1, 2)
    edges[BODY_EDGES:, :2] = BODY_POINTS + topology.edges
    triangles = np.zeros((len(topology.triangles), 4), np.int32)
    triangles[:, :3] = BODY_POINTS + topology.triangles
    parts = [_padded(part) for part in (points, edges, triangles)]
    return np.concatenate(parts), len(parts[0]), len(parts[0]) + len(parts[1])
