"""What the sensors look at: one garment, one hanger and any props in each env."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import quadrants as qd

from assets.errors import InputError
from assets.hanger import Hanger
from sim.sensors.arrays import DeviceArray, Floats2, Floats3, Ints1, Ints2, Ints3


class Meshes(NamedTuple):
    """One padded triangle mesh for each env, laid out like the garments of a `Scene`."""

    positions: DeviceArray
    faces: DeviceArray
    face_counts: DeviceArray


@dataclass(eq=False)
class Scene:
    """The solver's cloth arrays, which are read in place at each call, and the hangers.

    A triangle with a coordinate that is NaN or beyond 8 m is invisible to every sensor.
    """

    positions: DeviceArray
    """World positions [m] and a pad, f32 (envs, max_vertices, 4)."""
    faces: DeviceArray
    """Anticlockwise seen from outside, i32 (envs, max_faces, 3)."""
    face_counts: DeviceArray
    """How many of its faces each env uses, i32 (envs,)."""
    hangers: Meshes = field(init=False)
    """In the hanger's frame. An env has none until `set_hanger`."""
    props: np.ndarray = field(init=False)
    """Capsules that cameras see as `Label.ROBOT`, on the host, f32 (envs, K, 7)."""

    def __post_init__(self) -> None:
        self.hangers = _empty_meshes(len(self), 1, 1)
        self.props = np.zeros((len(self), 1, 7), np.float32)

    def __len__(self) -> int:
        return self.face_counts.shape[0]

    @property
    def garments(self) -> Meshes:
        return Meshes(self.positions, self.faces, self.face_counts)

    def set_garment(self, env: int, faces: np.ndarray) -> None:
        """Upload the faces (F, 3) of one env's garment."""
        self.check_envs(np.array([env]))
        if len(faces) > self.faces.shape[1]:
            raise InputError(
                f"The scene has room for {self.faces.shape[1]} faces, not {len(faces)}."
            )
        _write_faces(np.ascontiguousarray(faces, np.int32), int(env), self.faces, self.face_counts)

    def set_hanger(self, env: int, hanger: Hanger) -> None:
        """Upload one env's hanger, making room if it is the largest so far."""
        self.check_envs(np.array([env]))
        needed = np.array([len(hanger.vertices), len(hanger.faces)])
        capacity = np.array([self.hangers.positions.shape[1], self.hangers.faces.shape[1]])
        if (needed > capacity).any():
            # The spare quarter keeps a run of slightly larger hangers from copying every time.
            larger = _empty_meshes(len(self), *np.maximum(capacity, needed * 5 // 4).tolist())
            _copy_meshes(*self.hangers, *larger)
            qd.sync()  # The copy has to finish before the old arrays are freed.
            self.hangers = larger
        positions, faces, face_counts = self.hangers
        _write_vertices(np.ascontiguousarray(hanger.vertices, np.float32), int(env), positions)
        _write_faces(np.ascontiguousarray(hanger.faces, np.int32), int(env), faces, face_counts)

    def set_props(self, envs: np.ndarray, capsules: np.ndarray) -> None:
        """Replace the props of `envs`: both ends in the world and the radius [m], (n, K, 7).

        A capsule of radius 0, or with a number that is NaN or beyond 8 m, is not drawn.
        """
        envs = self.check_envs(envs)
        if capsules.ndim != 3 or capsules.shape[::2] != (len(envs), 7):
            raise InputError(f"props must have shape ({len(envs)}, K, 7), got {capsules.shape}.")
        count = capsules.shape[1]
        if count > self.props.shape[1]:
            self.props = np.pad(self.props, ((0, 0), (0, count - self.props.shape[1]), (0, 0)))
        sound = (np.abs(capsules) < 8.0).all(axis=2, keepdims=True)
        self.props[envs, :count], self.props[envs, count:] = np.where(sound, capsules, 0.0), 0.0

    def check_envs(self, envs: np.ndarray) -> np.ndarray:
        """Return `envs` as kernels take it. They check no bounds, so this does."""
        envs = np.asarray(envs)
        if envs.ndim != 1 or (envs.size and envs.dtype.kind not in "iu"):
            raise InputError(
                f"envs must be a 1-D array of indices, got {envs.dtype} of shape {envs.shape}. "
                "For a mask, pass np.flatnonzero(mask)."
            )
        outside = envs[(envs < 0) | (envs >= len(self))]
        if outside.size:
            raise InputError(f"There is no env {outside[0]}: indices are 0 to {len(self) - 1}.")
        return np.ascontiguousarray(envs, np.int32)

    def hanger_poses(self, envs: np.ndarray, X_world_hanger: np.ndarray) -> np.ndarray:
        """Pick the poses of `envs` out of those of the whole scene."""
        if X_world_hanger.shape != (len(self), 4, 4):
            raise InputError(
                f"X_world_hanger needs a pose for every env of the scene, ({len(self)}, 4, 4), "
                f"got {X_world_hanger.shape}."
            )
        # A faulted env's infinite or NaN pose becomes one that hides its hanger without a warning.
        return np.nan_to_num(X_world_hanger[envs], nan=1e6).clip(-1e6, 1e6)


def _empty_meshes(envs: int, vertices: int, faces: int) -> Meshes:
    return Meshes(
        qd.ndarray(qd.f32, (envs, vertices, 4)),
        qd.ndarray(qd.i32, (envs, faces, 3)),
        qd.ndarray(qd.i32, (envs,)),
    )


@qd.kernel(fastcache=True)
def _copy_meshes(
    positions: Floats3,
    faces: Ints3,
    face_counts: Ints1,
    new_positions: Floats3,
    new_faces: Ints3,
    new_face_counts: Ints1,
) -> None:
    for index in qd.grouped(positions):
        new_positions[index] = positions[index]
    for index in qd.grouped(faces):
        new_faces[index] = faces[index]
    for env in face_counts:
        new_face_counts[env] = face_counts[env]


@qd.kernel(fastcache=True)
def _write_vertices(new_vertices: Floats2, env: int, positions: Floats3) -> None:
    for vertex, axis in new_vertices:
        positions[env, vertex, axis] = new_vertices[vertex, axis]


@qd.kernel(fastcache=True)
def _write_faces(new_faces: Ints2, env: int, faces: Ints3, face_counts: Ints1) -> None:
    for face, corner in new_faces:
        faces[env, face, corner] = new_faces[face, corner]
    face_counts[env] = new_faces.shape[0]
