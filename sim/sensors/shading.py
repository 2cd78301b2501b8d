"""Colours a z-buffer: smooth normals, and a soft shadow from the key light."""

import numpy as np
import quadrants as qd

from sim.sensors.arrays import (
    Bytes4,
    DeviceArray,
    Floats2,
    Floats3,
    Ints1,
    Ints3,
    configure_atomic_loop,
    in_range,
    key_depth,
    pixel_ray,
    read_intrinsics,
    read_pose,
    read_triangle,
    read_vector,
    scratch,
    vec2,
    vec3,
)
from sim.sensors.lighting import KEY_LIGHT, light_on, palette, write_pixel
from sim.sensors.props import prop_normal
from sim.sensors.raster import ZBuffer
from sim.sensors.scene import Meshes
from sim.task.camera import Label


def shade(
    view: ZBuffer,
    X_world_hanger: np.ndarray,
    depth: DeviceArray,
    labels: DeviceArray,
    garment_colours: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, uint8 (n, height, width, 3), from a view a whole number of times as large."""
    scene, envs = view.scene, view.envs
    light = ZBuffer(scene, envs, X_world_hanger, KEY_LIGHT.broadcast(len(envs)), "shadow")
    tiles = KEY_LIGHT.size[0] // 4
    nearest_keys = scratch("shadow tiles", qd.i32, (light.keys.shape[0], tiles, tiles))
    _nearest_in_tiles(light.keys, len(envs), nearest_keys)
    _shade(
        scene.positions,
        scene.faces,
        _vertex_normals(scene.garments, envs, "garment normals"),
        scene.hangers.positions,
        scene.hangers.faces,
        _vertex_normals(scene.hangers, envs, "hanger normals"),
        view.props,
        envs,
        np.ascontiguousarray(X_world_hanger, np.float32),
        view.X_world_camera,
        view.intrinsics,
        depth,
        labels,
        view.visible_faces(),
        light.X_world_camera,
        light.intrinsics,
        light.keys,
        nearest_keys,
        palette(garment_colours),
        out,
    )


def _vertex_normals(meshes: Meshes, envs: np.ndarray, purpose: str) -> DeviceArray:
    normals = scratch(purpose, qd.i32, (len(envs), meshes.positions.shape[1], 3))
    _sum_normals(*meshes, envs, normals)
    return normals


@qd.kernel(fastcache=True)
def _sum_normals(
    positions: Floats3, faces: Ints3, face_counts: Ints1, envs: Ints1, normals: Ints3
) -> None:
    """Sum the faces' unit normals at their vertices, as integers so that order cannot matter."""
    for index in qd.grouped(normals):
        normals[index] = 0
    configure_atomic_loop()
    for i, face in qd.ndrange(envs.shape[0], faces.shape[1]):
        if face < face_counts[envs[i]]:
            a, b, c = read_triangle(positions, faces, envs[i], face)
            if in_range(a) and in_range(b) and in_range(c):
                normal = qd.cast(4096.0 * (b - a).cross(c - a).normalized(1e-24), qd.i32)
                for corner in range(3):
                    for axis in qd.static(range(3)):
                        qd.atomic_add(normals[i, faces[envs[i], face, corner], axis], normal[axis])


@qd.func
def _smooth_normal(
    positions: Floats3, faces: Ints3, normals: Ints3, i: int, env: int, face: int, point: vec3
) -> vec3:
    """The interpolated unit normal at a point of a face, both in the mesh's frame."""
    a, b, c = read_triangle(positions, faces, env, face)
    flat = (b - a).cross(c - a).normalized(1e-24)
    a, b, c = a - point, b - point, c - point
    weights = qd.abs(vec3(b.cross(c).dot(flat), c.cross(a).dot(flat), a.cross(b).dot(flat)))
    total = 1e-12 * flat
    for corner in qd.static(range(3)):
        vertex = faces[env, face, corner]
        normal = vec3(normals[i, vertex, 0], normals[i, vertex, 1], normals[i, vertex, 2])
        total += weights[corner] * qd.cast(normal, qd.f32).normalized(1.0)
    return total.normalized(1e-30)


@qd.kernel(fastcache=True)
def _nearest_in_tiles(keys: Ints3, count: int, nearest: Ints3) -> None:
    """The least key that `_lit_share` would read for any point in each tile of 4 x 4 texels."""
    for i, row in qd.ndrange(count, nearest.shape[1]):
        for column in range(nearest.shape[2]):
            top = qd.math.clamp(4 * row - 2, 0, keys.shape[1] - 8)
            left = qd.math.clamp(4 * column - 2, 0, keys.shape[2] - 8)
            least = keys[i, top, left]
            for down in range(8):
                for across in range(8):
                    least = qd.min(least, keys[i, top + down, left + across])
            nearest[i, row, column] = least


@qd.func
def _lit_share(shadow_keys: Ints3, nearest_keys: Ints3, i: int, pixel: vec2, depth: float) -> float:
    """The share of the lamp that is seen: depth tests under a tent five texels wide."""
    lit, total = 0.0, 0.0
    last = shadow_keys.shape[1] - 1
    tile = qd.cast(qd.math.clamp(pixel, 0.0, last), qd.i32) >> 2
    unshaded = key_depth(nearest_keys[i, tile.y, tile.x]) > depth
    if unshaded or pixel.min() < 2.0 or pixel.max() > last - 2.0:
        lit, total = 1.0, 1.0
    else:
        for row in range(int(pixel.y) - 2, int(pixel.y) + 3):
            for column in range(int(pixel.x) - 2, int(pixel.x) + 3):
                tent = 2.5 - qd.abs(vec2(column, row) + 0.5 - pixel)
                total += tent.x * tent.y
                if key_depth(shadow_keys[i, row, column]) > depth:
                    lit += tent.x * tent.y
    return lit / total


@qd.kernel(fastcache=True)
def _shade(
    garment_positions: Floats3,
    garment_faces: Ints3,
    garment_normals: Ints3,
    hanger_positions: Floats3,
    hanger_faces: Ints3,
    hanger_normals: Ints3,
    props: Floats3,
    envs: Ints1,
    X_world_hanger: Floats3,
    X_world_camera: Floats3,
    intrinsics: Floats2,
    depths: Floats3,
    labels: Ints3,
    face_ids: Ints3,
    X_world_light: Floats3,
    light_intrinsics: Floats2,
    shadow_keys: Ints3,
    nearest_keys: Ints3,
    colours: Floats3,
    out: Bytes4,
) -> None:
    for i, out_row in qd.ndrange(out.shape[0], out.shape[1]):
        factor = depths.shape[1] // out.shape[1]
        rotation, eye = read_pose(X_world_camera, i)
        focal, centre = read_intrinsics(intrinsics, i)
        turn, origin = read_pose(X_world_hanger, i)
        light_rotation, lamp = read_pose(X_world_light, i)
        light_focal, light_centre = read_intrinsics(light_intrinsics, i)
        for out_column in range(out.shape[2]):
            total = vec3(0.0)
            for down, across in qd.ndrange(factor, factor):
                row, column = factor * out_row + down, factor * out_column + across
                label, face = labels[i, row, column], face_ids[i, row, column]
                colour = read_vector(colours, i, label)
                if label != Label.NOTHING:
                    ray = rotation @ pixel_ray(column, row, focal, centre)
                    point, env = eye + depths[i, row, column] * ray, envs[i]
                    normal = vec3(0.0, 0.0, 1.0)
                    if label == Label.HANGER:
                        local = turn.transpose() @ (point - origin)
                        normal = turn @ _smooth_normal(
                            hanger_positions, hanger_faces, hanger_normals, i, env, face, local
                        )
                    elif label == Label.ROBOT:
                        normal = prop_normal(props, i, point)
                    elif label != Label.TABLE:
                        normal = (-1.0 if label == Label.GARMENT_INSIDE else 1.0) * _smooth_normal(
                            garment_positions, garment_faces, garment_normals, i, env, face, point
                        )

                    # Meshes are tested a little above their surface, or they shadow themselves.
                    lift = 0.0 if label == Label.TABLE else 0.012
                    seen = light_rotation.transpose() @ (point + lift * normal - lamp)
                    texel = seen.xy / qd.max(seen.z, 1e-3) * light_focal + light_centre
                    lit = _lit_share(shadow_keys, nearest_keys, i, texel, seen.z - 0.5 * lift)
                    colour *= light_on(normal, lamp - point, lit)
                total += qd.min(colour, 1.0)
            write_pixel(out, i, out_row, out_column, total / (factor * factor))
