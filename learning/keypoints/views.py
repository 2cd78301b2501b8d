"""Noisy, partial point clouds of hangers, with their true keypoints."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd
from scipy.spatial.transform import Rotation

from assets.hanger import Hanger
from learning.keypoints.flaws import add_flaws
from sim.sensors.pictures import render_depth
from sim.sensors.scene import Scene
from sim.task.camera import Camera, CameraNoise, head_camera, look_at
from sim.task.hanger_grasp import hanger_points

_SIZE = (320, 320)
_FOCAL_LENGTH = 277.0  # 60 degrees across [px].
_STEEPEST_TILT = np.radians(45.0)
_WIDEST_BEARING = np.radians(50.0)


@dataclass(frozen=True, kw_only=True, eq=False)
class View:
    """One look at a hanger. Positions are in the world frame [m]."""

    hanger: str
    """Its name."""
    on_table: bool
    cloud: np.ndarray
    """(k, 3)."""
    viewpoint: np.ndarray
    """Where the camera is, (3,)."""
    keypoints: np.ndarray
    """The grasp point, and the tips that are left and right from the camera's side, (3, 3)."""


def render_views(hanger: Hanger, on_table: np.ndarray, rng: np.random.Generator) -> list[View]:
    """One view for each of the booleans `on_table`, at any yaw and with either face up.

    On the table the hanger lies under the head camera. Otherwise it is held in the air, and seen
    from 0.5 to 0.9 m at up to 45 degrees from its normal. The device must have been started.
    """
    count = len(on_table)
    turns = np.stack([np.pi * rng.integers(2, size=count), rng.uniform(-np.pi, np.pi, count)], 1)
    X_world_hanger = np.tile(np.eye(4), (count, 1, 1))
    X_world_hanger[:, :3, :3] = Rotation.from_euler("yz", turns).as_matrix()
    face_up = X_world_hanger[:, 2, 2] > 0
    resting_heights = np.where(face_up, -hanger.vertices[:, 2].min(), hanger.vertices[:, 2].max())

    scene, cameras = _scene_without_garments(count), []
    for env, lying in enumerate(on_table):
        place, camera = _on_table(resting_heights[env], rng) if lying else _in_the_air(rng)
        X_world_hanger[env, :3, 3] = place
        cameras.append(camera)
        scene.set_hanger(env, hanger)
    camera = Camera(
        intrinsics=np.concatenate([one.intrinsics for one in cameras]),
        X_world_camera=np.concatenate([one.X_world_camera for one in cameras]),
        size=_SIZE,
    )
    images = render_depth(scene, np.arange(count), X_world_hanger, camera)
    for env in range(count):
        add_flaws(images.depth[env], images.labels[env], camera.intrinsics[env, 0], rng)

    keypoints = np.vstack([np.zeros(3), hanger.tips]) @ X_world_hanger[:, :3, :3].mT
    keypoints += X_world_hanger[:, None, :3, 3]
    return [
        View(
            hanger=hanger.name,
            on_table=bool(on_table[env]),
            cloud=cloud,
            viewpoint=camera.X_world_camera[env, :3, 3],
            keypoints=keypoints[env] if face_up[env] else keypoints[env, [0, 2, 1]],
        )
        for env, cloud in enumerate(hanger_points(images.depth, images.labels, camera))
    ]


def _on_table(height: float, rng: np.random.Generator) -> tuple[np.ndarray, Camera]:
    """A place 0.65 to 0.95 m from the head camera, and the part of its picture around there."""
    head = CameraNoise().apply(head_camera(), [rng])
    x, y, _ = head.X_world_camera[0, :3, 3]
    reach, bearing = rng.uniform(0.25, 0.7), rng.uniform(-_WIDEST_BEARING, _WIDEST_BEARING)
    place = np.array([x + reach * np.sin(bearing), y + reach * np.cos(bearing), height])
    pixel = head.project(place[None, None])[0][0, 0]
    corner = (pixel - np.divide(_SIZE, 2)).round().clip(0, np.subtract(head.size, _SIZE))
    intrinsics = head.intrinsics - [0, 0, *corner]
    return place, Camera(intrinsics=intrinsics, X_world_camera=head.X_world_camera, size=_SIZE)


def _in_the_air(rng: np.random.Generator) -> tuple[np.ndarray, Camera]:
    place = np.array([0.0, 0.4, rng.uniform(0.05, 0.3)])
    tilt = np.arccos(rng.uniform(np.cos(_STEEPEST_TILT), 1.0))
    eye = place + rng.uniform(0.5, 0.9) * np.array([0.0, -np.sin(tilt), np.cos(tilt)])
    return place, look_at(eye, place, focal_length=_FOCAL_LENGTH, size=_SIZE, up=(0, 1, 0))


def _scene_without_garments(envs: int) -> Scene:
    return Scene(
        qd.ndarray(qd.f32, (envs, 1, 4)),
        qd.ndarray(qd.i32, (envs, 1, 3)),
        qd.ndarray(qd.i32, (envs,)),
    )
