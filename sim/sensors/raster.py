"""A z-buffer rasteriser for one chunk of pictures.

Each pixel keeps the smallest key drawn into it: the bits of the depth, which sort like the depth,
with the label in the lowest three. One 32-bit atomic thus settles both, in any order of drawing.
"""

import numpy as np
import quadrants as qd

from sim.sensors.arrays import (
    DeviceArray,
    Floats2,
    Floats3,
    Ints1,
    Ints3,
    configure_atomic_loop,
    depth_key,
    in_range,
    key_depth,
    pixel_ray,
    read_box,
    read_intrinsics,
    read_pose,
    read_triangle,
    scratch,
    scratch_images,
    vec2,
    vec3,
)
from sim.sensors.props import draw_props
from sim.sensors.scene import Scene
from sim.shapes import TABLE_BOX
from sim.task.camera import Camera, Label

NEAR = 0.01
"""Depth [m] below which nothing is drawn."""

_EMPTY_KEY = 0x7F000000  # A depth of 1.7e38 m with Label.NOTHING.


class ZBuffer:
    """The garments, hangers and props of at most one chunk of envs, each seen by its own camera.

    Its arrays are reused by the next `ZBuffer` of the same purpose and size.
    """

    def __init__(
        self,
        scene: Scene,
        envs: np.ndarray,
        X_world_hanger: np.ndarray,
        camera: Camera,
        purpose: str = "view",
    ) -> None:
        self.scene, self.envs, self.size = scene, envs, camera.size
        self.intrinsics = np.ascontiguousarray(camera.intrinsics, np.float32)
        self.X_world_camera = np.ascontiguousarray(camera.X_world_camera, np.float32)
        X_camera_world = np.linalg.inv(camera.X_world_camera)
        self.X_camera_world = np.ascontiguousarray(X_camera_world, np.float32)
        self.X_camera_hanger = np.ascontiguousarray(X_camera_world @ X_world_hanger, np.float32)
        self.keys = scratch_images(purpose, qd.i32, self.size)
        _fill(self.keys, len(envs), _EMPTY_KEY)
        self._draw(scratch("no faces", qd.i32, (1, 1, 1)), find_faces=False)
        self.props = scene.props[envs]
        if self.props.any():
            draw_props(self.props, self.X_camera_world, self.intrinsics, NEAR, self.keys)

    def resolve(self) -> tuple[DeviceArray, DeviceArray]:
        """Add the table, and return depth [m] and labels, both (chunk, height, width)."""
        depth = scratch_images("depth", qd.f32, self.size)
        labels = scratch_images("labels", qd.i32, self.size)
        table = np.array(TABLE_BOX, np.float32)
        _resolve(self.keys, self.X_world_camera, self.intrinsics, table, NEAR, depth, labels)
        return depth, labels

    def visible_faces(self) -> DeviceArray:
        """The face behind each garment or hanger pixel, the highest index where several tie."""
        face_ids = scratch_images("faces", qd.i32, self.size)
        _fill(face_ids, len(self.envs), 0)
        self._draw(face_ids, find_faces=True)
        return face_ids

    def _draw(self, face_ids: DeviceArray, *, find_faces: bool) -> None:
        for meshes, X_camera_mesh, front, back in (
            (self.scene.garments, self.X_camera_world, Label.GARMENT_OUTSIDE, Label.GARMENT_INSIDE),
            (self.scene.hangers, self.X_camera_hanger, Label.HANGER, Label.HANGER),
        ):
            view = (self.envs, X_camera_mesh, self.intrinsics, NEAR)
            _draw(*meshes, *view, int(front), int(back), int(find_faces), self.keys, face_ids)


@qd.kernel(fastcache=True)
def _fill(images: Ints3, count: int, value: int) -> None:
    for i, row in qd.ndrange(count, images.shape[1]):
        for column in range(images.shape[2]):
            images[i, row, column] = value


@qd.func
def _extend_bounds(low: vec2, high: vec2, start: vec3, end: vec3, near: float) -> tuple[vec2, vec2]:
    """Grow a box on the plane z = 1 by an edge's start and by where it crosses the near plane."""
    new_low, new_high = low, high
    if start.z >= near:
        seen = start.xy / start.z
        new_low, new_high = qd.min(new_low, seen), qd.max(new_high, seen)
    if (start.z >= near) != (end.z >= near):
        seen = (start + (end - start) * ((near - start.z) / (end.z - start.z))).xy / near
        new_low, new_high = qd.min(new_low, seen), qd.max(new_high, seen)
    return new_low, new_high


@qd.kernel(fastcache=True)
def _draw(
    positions: Floats3,
    faces: Ints3,
    face_counts: Ints1,
    envs: Ints1,
    X_camera_mesh: Floats3,
    intrinsics: Floats2,
    near: float,
    front_label: int,
    back_label: int,
    find_faces: int,
    keys: Ints3,
    face_ids: Ints3,
) -> None:
    # `find_faces` is a run-time flag so that both passes run the same code and get the same keys.
    configure_atomic_loop()
    for i, face in qd.ndrange(envs.shape[0], faces.shape[1]):
        if face >= face_counts[envs[i]]:
            continue
        a, b, c = read_triangle(positions, faces, envs[i], face)
        if not (in_range(a) and in_range(b) and in_range(c)):
            continue
        rotation, shift = read_pose(X_camera_mesh, i)
        a, b, c = rotation @ a + shift, rotation @ b + shift, rotation @ c + shift
        normal = (b - a).cross(c - a)
        offset = normal.dot(a)
        if offset == 0.0 or qd.abs(shift).max() > 1e3:
            continue

        low, high = _extend_bounds(vec2(1e9), vec2(-1e9), a, b, near)
        low, high = _extend_bounds(low, high, b, c, near)
        low, high = _extend_bounds(low, high, c, a, near)
        focal, centre = read_intrinsics(intrinsics, i)
        size = vec2(keys.shape[2], keys.shape[1])
        first = qd.cast(qd.math.clamp(low * focal + centre + 0.499, 0.0, size), qd.i32)
        stop = qd.cast(qd.math.clamp(high * focal + centre + 0.501, 0.0, size), qd.i32)
        if first.x >= stop.x or first.y >= stop.y:
            continue

        # A pixel's ray is tested against the planes through the eye and each edge, which needs no
        # clipping. The slack is a few rounding errors wide and closes cracks between neighbours.
        side = 1.0 if offset > 0.0 else -1.0
        label = back_label if offset > 0.0 else front_label
        ab, bc, ca = side * a.cross(b - a), side * b.cross(c - b), side * c.cross(a - c)
        slack = -1e-6 * qd.abs(a).sum() * (qd.abs(b - a) + qd.abs(c - a)).max()
        nearest, farthest = qd.min(a.z, b.z, c.z), qd.max(a.z, b.z, c.z)
        for row in range(first.y, stop.y):
            for column in range(first.x, stop.x):
                ray = pixel_ray(column, row, focal, centre)
                if qd.min(ab.dot(ray), bc.dot(ray), ca.dot(ray)) < slack:
                    continue
                slope = qd.max(side * normal.dot(ray), 1e-30)
                depth = qd.math.clamp(side * offset / slope, nearest, farthest)
                if depth >= near:
                    key = depth_key(depth, label)
                    if key < keys[i, row, column]:
                        qd.atomic_min(keys[i, row, column], key)
                    elif find_faces and key == keys[i, row, column]:
                        qd.atomic_max(face_ids[i, row, column], face)


@qd.kernel(fastcache=True)
def _resolve(
    keys: Ints3,
    X_world_camera: Floats3,
    intrinsics: Floats2,
    table: Floats2,
    near: float,
    depths: Floats3,
    labels: Ints3,
) -> None:
    for i, row in qd.ndrange(intrinsics.shape[0], keys.shape[1]):
        rotation, eye = read_pose(X_world_camera, i)
        focal, centre = read_intrinsics(intrinsics, i)
        low, high = read_box(table)
        row_start = rotation @ pixel_ray(0, row, focal, centre)
        column_step = rotation @ vec3(1.0 / focal.x, 0.0, 0.0)
        for column in range(keys.shape[2]):
            key = keys[i, row, column]
            depth, label = key_depth(key), key & 7
            ray = row_start + column * column_step
            if ray.z * eye.z < -1e-9:
                table_depth = -eye.z / ray.z
                x, y = eye.x + table_depth * ray.x, eye.y + table_depth * ray.y
                on_table = low.x <= x <= high.x and low.y <= y <= high.y
                # Cloth that lies exactly on the table is still seen.
                if on_table and near <= table_depth < depth - 1e-4:
                    depth, label = table_depth, Label.TABLE
            depths[i, row, column] = 0.0 if label == Label.NOTHING else depth
            labels[i, row, column] = label
