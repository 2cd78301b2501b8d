"""Turns depth and label images, simulated or real, into the top-down view."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from assets.errors import InputError
from sim.device import zero_tensor
from sim.sensors.arrays import (
    Bytes4,
    DeviceArray,
    Floats1,
    Floats2,
    Floats3,
    Ints3,
    chunk_capacity,
    chunks,
    configure_atomic_loop,
    in_range,
    ivec2,
    ivec3,
    pixel_ray,
    read_intrinsics,
    read_pose,
    scratch,
    vec3,
)
from sim.sensors.raster import ZBuffer
from sim.sensors.scene import Scene
from sim.task import top_down
from sim.task.camera import Camera, Label
from sim.task.collar import NOMINAL

WIDEST_BRIDGED_GAP = 3
"""Unseen runs of up to this many pixels take the masks that both of their ends have."""

_HEIGHT_STEP = 2.0**-16  # [m] Heights compete as integers, for which every device has atomics.
_SMOOTHING_SWEEPS = 6


@dataclass(frozen=True, eq=False)
class TopDownImages:
    """Observations in the view of `sim.task.top_down`, on the device and owned by the caller."""

    heights: DeviceArray
    """Height above the table [m], f32 (n, 128, 128)."""
    masks: DeviceArray
    """Garment, neckline and hanger, 0 or 1, u8 (n, 3, 128, 128)."""


def observe(
    scene: Scene,
    envs: np.ndarray,
    X_world_hanger: np.ndarray,
    camera: Camera,
    as_torch: bool = False,
    collars: np.ndarray = NOMINAL,
) -> TopDownImages:
    """Picture each of `envs` with its camera and reproject, a chunk at a time.

    `X_world_hanger` (len(scene), 4, 4) covers the whole scene; `camera` has 1 or len(envs) rows.
    With `as_torch` the kernels draw straight into torch tensors. The garment's inside counts as
    neckline only round the `collars`, (3,) or (n, 3).
    """
    envs = scene.check_envs(envs)
    poses, camera = scene.hanger_poses(envs, X_world_hanger), camera.broadcast(len(envs))
    images, collars = _allocate(len(envs), as_torch), np.broadcast_to(collars, (len(envs), 3))
    for rows in chunks(len(envs), camera.size):
        cameras = camera[rows]
        depth, labels = ZBuffer(scene, envs[rows], poses[rows], cameras).resolve()
        _reproject_chunk(depth, labels, cameras, collars[rows], images, rows.start)
    qd.sync()  # Torch does not wait for these kernels.
    return images


def reproject(
    depth: np.ndarray, labels: np.ndarray, camera: Camera, collars: np.ndarray = NOMINAL
) -> TopDownImages:
    """Reproject depth [m] and `Label` images (n, height, width).

    Depth 0 or NaN is no reading, and neither is a pixel that shows the robot.
    """
    shape = (len(depth), camera.size[1], camera.size[0])
    if depth.shape != shape or labels.shape != shape:
        raise InputError(
            f"Depth and labels must be (n, {shape[1]}, {shape[2]}) to match the camera, "
            f"got {depth.shape} and {labels.shape}."
        )
    if depth.dtype.kind != "f":
        raise InputError(f"Depth must be floating-point metres, got {depth.dtype}: scale it first.")
    camera = camera.broadcast(len(depth))
    images, collars = _allocate(len(depth)), np.broadcast_to(collars, (len(depth), 3))
    for rows in chunks(len(depth), camera.size):
        chunk_depth = np.ascontiguousarray(depth[rows], np.float32)
        chunk_labels = np.ascontiguousarray(labels[rows], np.int32)
        _reproject_chunk(chunk_depth, chunk_labels, camera[rows], collars[rows], images, rows.start)
    return images


def _allocate(count: int, as_torch: bool = False) -> TopDownImages:
    if count == 0:
        raise InputError("A device array cannot be empty: ask for at least one picture.")
    size = top_down.SIZE
    heights, masks = (count, size, size), (count, len(top_down.MASKS), size, size)
    if as_torch:
        return TopDownImages(zero_tensor(heights, "float32"), zero_tensor(masks, "uint8"))
    return TopDownImages(qd.ndarray(qd.f32, heights), qd.ndarray(qd.u8, masks))


def _reproject_chunk(
    depth: DeviceArray,
    labels: DeviceArray,
    camera: Camera,
    collars: np.ndarray,
    images: TopDownImages,
    first: int,
) -> None:
    shape = (chunk_capacity(camera.size), top_down.SIZE, top_down.SIZE)
    tops, flags = scratch("tops", qd.i32, shape), scratch("flags", qd.i32, shape)
    _splat(
        depth,
        labels,
        np.ascontiguousarray(camera.X_world_camera, np.float32),
        np.ascontiguousarray(camera.intrinsics, np.float32),
        np.array(top_down.EYE, np.float32),
        top_down.FOCAL_LENGTH,
        np.ascontiguousarray(collars, np.float32),
        top_down.NECKLINE_REACH,
        _HEIGHT_STEP,
        tops,
        flags,
    )
    count = len(camera)
    _fill_holes(
        tops, flags, count, first, _HEIGHT_STEP, WIDEST_BRIDGED_GAP, images.heights, images.masks
    )
    for half_sweep in range(2 * _SMOOTHING_SWEEPS):
        _smooth_holes(flags, count, first, half_sweep % 2, images.heights)


@qd.kernel(fastcache=True)
def _splat(
    depths: Floats3,
    labels: Ints3,
    X_world_camera: Floats3,
    intrinsics: Floats2,
    view_position: Floats1,
    view_focal: float,
    collars: Floats2,
    neckline_reach: float,
    height_step: float,
    tops: Ints3,
    flags: Ints3,
) -> None:
    """Keep each pixel's highest point. Bits 0 to 2 of `flags` are the masks; bit 3 means seen."""
    for i, row in qd.ndrange(intrinsics.shape[0], tops.shape[1]):
        for column in range(tops.shape[2]):
            tops[i, row, column] = -(2**30)
            flags[i, row, column] = 0

    configure_atomic_loop()
    for i, row in qd.ndrange(intrinsics.shape[0], depths.shape[1]):
        rotation, eye = read_pose(X_world_camera, i)
        focal, centre = read_intrinsics(intrinsics, i)
        row_start = rotation @ pixel_ray(0, row, focal, centre)
        column_step = rotation @ vec3(1.0 / focal.x, 0.0, 0.0)
        view_eye = vec3(view_position[0], view_position[1], view_position[2])
        cos, sin = qd.cos(collars[i, 2]), qd.sin(collars[i, 2])
        size = tops.shape[1]
        for column in range(depths.shape[2]):
            depth = depths[i, row, column]
            if not in_range(vec3(depth)) or depth <= 0.0 or labels[i, row, column] == Label.ROBOT:
                continue
            point = eye + depth * (row_start + column * column_step)
            offset = point - view_eye
            if view_focal * qd.abs(offset.xy).max() >= -offset.z * 0.5 * size:
                continue
            scale = -view_focal / offset.z
            u = qd.min(int(0.5 * size + scale * offset.x), size - 1)
            v = qd.min(int(0.5 * size - scale * offset.y), size - 1)

            label, flag = labels[i, row, column], 8
            if label == Label.HANGER:
                flag |= 4
            elif label == Label.GARMENT_OUTSIDE:
                flag |= 1
            elif label == Label.GARMENT_INSIDE:
                x, y = point.x - collars[i, 0], point.y - collars[i, 1]
                cropped = (
                    qd.max(qd.abs(cos * x + sin * y), qd.abs(cos * y - sin * x)) > neckline_reach
                )
                flag |= 1 if cropped else 3
            # Most points change nothing, and reading is far cheaper than an atomic.
            if flag & ~flags[i, v, u]:
                qd.atomic_or(flags[i, v, u], flag)
            height = qd.floor(point.z / height_step + 0.5, qd.i32)
            if height > tops[i, v, u]:
                qd.atomic_max(tops[i, v, u], height)


@qd.func
def _nearest_seen(tops: Ints3, flags: Ints3, i: int, pixel: ivec2, step: ivec2) -> ivec3:
    """The distance, height and flags of the first seen pixel along `step`; flags 0 if none."""
    distance, top, flag = 0, 0, 0
    while flag == 0:
        distance += 1
        at = pixel + distance * step
        if at.min() < 0 or at.max() >= flags.shape[1]:
            break
        top, flag = tops[i, at.y, at.x], flags[i, at.y, at.x]
    return ivec3(distance, top, flag)


@qd.kernel(fastcache=True)
def _fill_holes(
    tops: Ints3,
    flags: Ints3,
    count: int,
    first: int,
    height_step: float,
    widest_gap: int,
    heights: Floats3,
    masks: Bytes4,
) -> None:
    """Write the images, interpolating each unseen pixel along its row and its column."""
    for i, row in qd.ndrange(count, tops.shape[1]):
        for column in range(tops.shape[2]):
            height, flag = float(tops[i, row, column]), flags[i, row, column]
            if flag == 0:
                total, weight = 0.0, 0.0
                for axis in range(2):
                    pixel, step = ivec2(column, row), ivec2(axis, 1 - axis)
                    ahead, ahead_top, ahead_flag = _nearest_seen(tops, flags, i, pixel, step)
                    behind, behind_top, behind_flag = _nearest_seen(tops, flags, i, pixel, -step)
                    span = ahead + behind
                    if ahead_flag:
                        total += ahead_top / (ahead * span)
                        weight += 1.0 / (ahead * span)
                    if behind_flag:
                        total += behind_top / (behind * span)
                        weight += 1.0 / (behind * span)
                    if span - 1 <= widest_gap:
                        flag |= ahead_flag & behind_flag
                height = total / qd.max(weight, 1e-9)
            heights[first + i, row, column] = height * height_step
            for mask in qd.static(range(3)):
                masks[first + i, mask, row, column] = qd.cast((flag >> mask) & 1, qd.u8)


@qd.kernel(fastcache=True)
def _smooth_holes(flags: Ints3, count: int, first: int, parity: int, heights: Floats3) -> None:
    """Relax unseen pixels towards Laplace's equation, one colour of a chessboard at a time."""
    for i, row in qd.ndrange(count, flags.shape[1]):
        last, image = flags.shape[1] - 1, first + i
        for pair in range(flags.shape[2] // 2):
            column = 2 * pair + ((row + parity) & 1)
            if flags[i, row, column] == 0:
                heights[image, row, column] = 0.25 * (
                    heights[image, qd.max(row - 1, 0), column]
                    + heights[image, qd.min(row + 1, last), column]
                    + heights[image, row, qd.max(column - 1, 0)]
                    + heights[image, row, qd.min(column + 1, last)]
                )
