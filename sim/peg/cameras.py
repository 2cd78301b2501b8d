"""The wrist camera, and a side view for people."""

from collections.abc import Sequence
from dataclasses import replace

import mujoco
import numpy as np
import trimesh

from sim.peg.arm import UNSEEN_GROUP
from sim.peg.raster import draw
from sim.shapes import Shape, Shapes
from sim.task.camera import Camera, CameraNoise, look_at

_LIGHT, _LIGHT_SPREAD = np.array([-0.36, -0.48, 0.8]), 0.5
_MOUNT_PLAY = CameraNoise(focal_length=0.0, centre=0.0, position=0.001, angle=np.radians(1))
_SIDE_EYE, _SIDE_TARGET, _SIDE_FOCAL_LENGTH = (0.52, -0.22, 0.17), (0.34, 0.0, 0.04), 1.7
"""[m], [m], [picture heights]"""
_WIDEST_SMOOTHED = 320
"""Pictures up to this width have four samples a pixel, so that they show motion within one."""

_FINEST_DETAIL = 0.001
"""[m]"""


class Cameras:
    """Draws the geoms of a model in their plain colours, without textures or shadows."""

    def __init__(self, model: mujoco.MjModel, states: Sequence[mujoco.MjData]) -> None:
        self._states, num_envs = states, len(states)
        self._wrist = model.camera("wrist").id
        self._wrist_focal_length = 0.5 / np.tan(np.radians(model.cam_fovy[self._wrist]) / 2)
        materials = model.geom_matid
        colours = model.geom_rgba.copy()
        colours[materials >= 0] = model.mat_rgba[materials[materials >= 0]]
        self._geoms = np.flatnonzero((model.geom_group < UNSEEN_GROUP) & (colours[:, 3] > 0))
        shapes = [_triangles(model, geom) for geom in self._geoms.tolist()]
        owners = np.repeat(np.arange(len(shapes), dtype=np.int32), [len(each) for each in shapes])
        paints = 255 * colours[self._geoms[owners], :3].clip(0, 1)
        self._triangles = (np.concatenate(shapes, dtype=np.float32), owners, paints)
        # The peg's are the last geoms, and of most interest.
        self._shapes = {
            geom: Shape(
                each.reshape(-1, 3),
                np.arange(3 * len(each)).reshape(-1, 3),
                tuple(colours[geom, :3].clip(0, 1)),
            )
            for geom, each in zip(self._geoms[::-1], shapes[::-1], strict=True)
        }
        self._X_mount_camera = np.tile(np.eye(4), (num_envs, 1, 1))
        self._lights = np.tile(_LIGHT, (num_envs, 1))

    def reset(self, env: int, rng: np.random.Generator) -> None:
        """The camera sits a little differently on its mount, and the light has moved."""
        mount = Camera(intrinsics=np.ones((1, 4)), X_world_camera=np.eye(4)[None], size=(1, 1))
        self._X_mount_camera[env] = _MOUNT_PLAY.apply(mount, [rng]).X_world_camera[0]
        light = _LIGHT + rng.uniform(-_LIGHT_SPREAD, _LIGHT_SPREAD, 3)
        self._lights[env] = light / np.linalg.norm(light)

    def wrist(self, envs: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        mounts = np.tile(np.eye(4), (len(envs), 1, 1))
        for mount, env in zip(mounts, envs, strict=True):
            state = self._states[env]
            # MuJoCo's cameras have y up and look along -z.
            mount[:3, :3] = state.cam_xmat[self._wrist].reshape(3, 3) * (1, -1, -1)
            mount[:3, 3] = state.cam_xpos[self._wrist]
        return self._draw(envs, mounts @ self._X_mount_camera[envs], self._wrist_focal_length, size)

    def side(self, envs: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        camera = look_at(_SIDE_EYE, _SIDE_TARGET, focal_length=1.0, size=size)
        return self._draw(envs, camera.X_world_camera, _SIDE_FOCAL_LENGTH, size)

    def shapes(self, env: int) -> Shapes:
        state = self._states[env]
        poses = np.tile(np.eye(4), (len(state.geom_xpos), 1, 1))
        poses[:, :3, :3], poses[:, :3, 3] = state.geom_xmat.reshape(-1, 3, 3), state.geom_xpos
        return {
            str(geom): replace(shape, X_world_shape=poses[geom])
            for geom, shape in self._shapes.items()
        }

    def _draw(
        self, envs: np.ndarray, X_world_camera: np.ndarray, focal: float, size: tuple[int, int]
    ) -> np.ndarray:
        places, rotations = X_world_camera[:, None, :3, 3], X_world_camera[:, :3, :3]
        origins = np.array([self._states[env].geom_xpos for env in envs])[:, self._geoms]
        axes = np.array([self._states[env].geom_xmat for env in envs])[:, self._geoms]
        poses = np.zeros((*origins.shape[:2], 4, 4), np.float32)
        poses[..., :3, :3] = rotations.mT[:, None] @ axes.reshape(*origins.shape, 3)
        poses[..., :3, 3] = (origins - places) @ rotations
        light = (self._lights[envs, None] @ rotations)[:, 0].astype(np.float32)
        samples = 2 if size[0] <= _WIDEST_SMOOTHED else 1
        return draw(self._triangles, poses, light, focal * size[1], size, samples)


def _triangles(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """In the geom's frame, (t, 3, 3)."""
    size = model.geom_size[geom]
    match mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_"):
        case "MESH":
            mesh = model.mesh(model.geom_dataid[geom])
            faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
            return _coarsened(model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]], faces)
        case "PLANE":
            return size * np.array([[(-1, -1, 0), (3, -1, 0), (-1, 3, 0)]])
        case "CYLINDER":
            return trimesh.creation.cylinder(size[0], 2 * size[1], sections=20).triangles
        case "CAPSULE":
            return trimesh.creation.capsule(2 * size[1], 0.995 * size[0], count=(8, 6)).triangles
        case "SPHERE" | "ELLIPSOID":
            return model.geom_aabb[geom, 3:] * trimesh.creation.icosphere(1).triangles
    return trimesh.creation.box(2 * model.geom_aabb[geom, 3:]).triangles


def _coarsened(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The triangles that are left when near vertices merge. A CAD export loses most of them."""
    cells = np.round(vertices / _FINEST_DETAIL)
    _, kept, merged = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    faces = kept[merged[faces]]
    return vertices[faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]]
