"""Scenes and brute-force references for the sensor tests."""

from functools import cache

import numpy as np
import quadrants as qd

from assets.procedural.garments import make_garment
from assets.procedural.hangers import make_hanger
from sim.device import start_device
from sim.sensors.layers import layers
from sim.sensors.pictures import render_colour, render_depth
from sim.sensors.rays import coverage, nearest_hits
from sim.sensors.reprojection import observe
from sim.sensors.scene import Scene
from sim.task.camera import CameraNoise, head_camera, look_at


def make_scene(*meshes):
    start_device()
    positions = np.full((len(meshes), max(len(v) for v, _ in meshes), 4), np.nan, np.float32)
    # The padding is a real triangle, so a kernel that ignored the counts would be caught.
    faces = np.tile(np.int32([0, 1, 2]), (len(meshes), max(len(f) for _, f in meshes) + 1, 1))
    for env, (vertices, triangles) in enumerate(meshes):
        positions[env, : len(vertices), :3], faces[env, : len(triangles)] = vertices, triangles
    scene = Scene(
        qd.ndarray(qd.f32, positions.shape),
        qd.ndarray(qd.i32, faces.shape),
        qd.ndarray(qd.i32, (len(meshes),)),
    )
    scene.positions.from_numpy(positions)
    scene.faces.from_numpy(faces)
    scene.face_counts.from_numpy(np.int32([len(f) for _, f in meshes]))
    return scene


def hanger_poses(count):
    pose = np.eye(4)
    pose[:3] = [[0.8, -0.6, 0, 0.07], [0.6, 0.8, 0, 0.66], [0, 0, 1, 0.05]]
    return np.tile(pose, (count, 1, 1))


def sheet(low, high, z, cells=1):
    """A level rectangle whose outside faces up."""
    x, y = np.meshgrid(*np.linspace(low, high, cells + 1).T)
    a = np.arange(x.size).reshape(x.shape)[:-1, :-1].ravel()
    b, c, d = a + 1, a + cells + 2, a + cells + 1
    faces = np.concatenate([np.stack([a, b, c], 1), np.stack([a, c, d], 1)])
    return np.stack([x.ravel(), y.ravel(), np.full(x.size, z)], 1), faces


def soup(seed, count=30, size=0.25):
    """Unconnected random triangles above the table."""
    rng = np.random.default_rng(seed)
    corners = rng.uniform((-0.4, 0.1, 0), (0.4, 0.9, 0.5), (count, 1, 3))
    corners = corners + rng.uniform(-size, size, (count, 3, 3))
    return corners.reshape(-1, 3).astype(np.float32), np.arange(3 * count).reshape(-1, 3)


@cache
def flat_shirt(index):
    garment = make_garment(index)
    x, y, z = garment.vertices.T
    z = 0.004 + 0.08 * (z - z.min()) + 0.004 * (1 + np.sin(40 * x + 5 * np.sin(9 * y)))
    return np.stack([x, y + 0.52, z], 1), garment.faces


def ray_hits(origins, directions, triangles):
    """Moller-Trumbore in float64: ray parameters (inf for a miss) and whether the back is hit."""
    a, b, c = triangles.astype(float).transpose(1, 0, 2)
    origins, directions = np.atleast_2d(origins)[:, None], np.atleast_2d(directions)[:, None]
    p, q = np.cross(directions, c - a), np.cross(origins - a, b - a)
    with np.errstate(divide="ignore", invalid="ignore"):
        determinant = np.vecdot(p, b - a)
        u, v = np.vecdot(p, origins - a) / determinant, np.vecdot(q, directions) / determinant
        t = np.vecdot(q, c - a) / determinant
        return np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf), determinant < 0


def read_all_sensors(meshes, poses, ids):
    """Every sensor's output for a batch; `ids` choose each env's hanger and camera noise."""
    scene, envs = make_scene(*meshes), np.arange(len(meshes))
    for env in envs:
        scene.set_hanger(env, make_hanger(ids[env]))
    scene.set_props(envs, np.tile([0.3, 0.2, 0.3, 0.1, 0.5, 0.1, 0.03], (len(envs), 1, 1)))
    camera = CameraNoise().apply(head_camera(), [np.random.default_rng(i) for i in ids])
    side = look_at((0.4, -0.2, 0.7), (0, 0.5, 0), focal_length=80.0, size=(64, 48))
    images, view = render_depth(scene, envs, poses, camera), observe(scene, envs, poses, camera)
    points = np.random.default_rng(0).uniform((-0.2, 0.3, 0), (0.2, 0.6, 0.03), (300, 3))
    points = np.tile(points, (len(envs), 1, 1))
    counts, tops = layers(scene, envs, points[..., :2])
    return {
        "depth": images.depth,
        "labels": images.labels,
        "heights": view.heights.to_numpy(),
        "masks": view.masks.to_numpy(),
        "colour": render_colour(scene, envs, poses, side, supersampling=2),
        "draft": render_colour(scene, envs, poses, side, draft=True),
        "hits": nearest_hits(scene, envs, points + 0.1, -points)[0].clip(0, 1),
        "coverage": coverage(scene, envs, points[:, :8]),
        "counts": counts,
        "tops": tops,
    }


def read_two_shirts():
    return read_all_sensors([flat_shirt(0), flat_shirt(1)], hanger_poses(2), [0, 1])
