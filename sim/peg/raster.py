"""A scanline rasteriser for flat-shaded rigid bodies. It needs no display and no OpenGL.

A ray d meets the triangle a, b, c where d . (b x c), d . (c x a) and d . (a x b) all have the sign
of its determinant. That holds for corners behind the camera too, so nothing has to be clipped.
"""

import numpy as np
import quadrants as qd

from sim.sensors.arrays import (
    Bytes4,
    Floats2,
    Floats3,
    Ints1,
    Ints3,
    chunk_capacity,
    read_pose,
    read_vector,
    scratch,
    vec3,
)

_MOST_TRIANGLES = 2**19
"""In all the pictures that are drawn at once."""


def draw(
    triangles: tuple[np.ndarray, np.ndarray, np.ndarray],
    X_camera_geom: np.ndarray,
    light: np.ndarray,
    focal_length: float,
    size: tuple[int, int],
    samples: int,
) -> np.ndarray:
    """Colour pictures, uint8 (n, height, width, 3).

    Args:
        triangles: Their corners in their geom's frame, float32 (t, 3, 3), anticlockwise from
            outside; their geoms, int32 (t,); and their colours from 0 to 255, float32 (t, 3).
        X_camera_geom: float32 (n, geoms, 4, 4).
        light: The direction to it in each camera's frame, float32 (n, 3).
        focal_length: [px]
        samples: 1 or 2 each way in a pixel.
    """
    pictures = np.empty((len(light), size[1], size[0], 3), np.uint8)
    fine = (samples * size[0], samples * size[1])
    count = len(triangles[0])
    capacity = max(1, min(chunk_capacity(fine), _MOST_TRIANGLES // count))
    work = (
        scratch("edges", qd.f32, (capacity, count, 9)),
        scratch("spans", qd.i32, (capacity, 4, count + 1)),
        scratch("nearness", qd.f32, (capacity, fine[1], fine[0])),
        scratch("colours", qd.i32, (capacity, fine[1], fine[0])),
    )
    for chunk in (slice(first, first + capacity) for first in range(0, len(light), capacity)):
        poses, focal = X_camera_geom[chunk].reshape(-1, 4, 4), float(samples * focal_length)
        _draw(*triangles, poses, light[chunk], focal, *work, pictures[chunk])
    return pictures


@qd.kernel(fastcache=True)
def _draw(
    corners: Floats3,
    geoms: Ints1,
    paints: Floats2,
    poses: Floats3,
    light: Floats2,
    focal: qd.f32,
    planes: Floats3,
    spans: Ints3,
    nearness: Floats3,
    colours: Ints3,
    pictures: Bytes4,
) -> None:
    count, height, width = pictures.shape[0], colours.shape[1], colours.shape[2]
    for i, t in qd.ndrange(count, corners.shape[0]):
        rotation, origin = read_pose(poses, i * (poses.shape[0] // count) + geoms[t])
        a = rotation @ read_vector(corners, t, 0) + origin
        b = rotation @ read_vector(corners, t, 1) + origin
        c = rotation @ read_vector(corners, t, 2) + origin
        normal = (b - a).cross(c - a)
        determinant, top, bottom = normal.dot(a), 0, 0
        if determinant < -1e-15 and qd.max(a.z, b.z, c.z) > 1e-3:
            bottom = height
            if qd.min(a.z, b.z, c.z) > 1e-3:
                rows = focal * vec3(a.y / a.z, b.y / b.z, c.y / c.z) + 0.5 * (height - 1)
                columns = focal * vec3(a.x / a.z, b.x / b.z, c.x / c.z) + 0.5 * (width - 1)
                top = int(qd.max(qd.ceil(rows.min()), 0.0))
                bottom = int(qd.min(qd.floor(rows.max()) + 1.0, height))
                if qd.max(qd.ceil(columns.min()), 0.0) > qd.min(columns.max(), width - 1.0):
                    bottom = 0
        if top < bottom:
            for k, edge in qd.static(enumerate((b.cross(c), c.cross(a), a.cross(b)))):
                across, down = edge.x / (focal * determinant), edge.y / (focal * determinant)
                corner = edge.z / determinant - 0.5 * (across * (width - 1) + down * (height - 1))
                planes[i, t, 3 * k], planes[i, t, 3 * k + 1] = across, down
                planes[i, t, 3 * k + 2] = corner
            facing = normal.normalized().dot(vec3(light[i, 0], light[i, 1], light[i, 2]))
            paint = qd.cast(
                (0.65 + 0.35 * facing) * vec3(paints[t, 0], paints[t, 1], paints[t, 2]), qd.i32
            )
            spans[i, 2, t] = (paint.x << 20) | (paint.y << 10) | paint.z
        spans[i, 0, t], spans[i, 1, t] = top, bottom

    # List the triangles that may cover a sample, which of a fine mesh are few. Their count is last.
    for i in range(count):
        listed = 0
        for t in range(corners.shape[0]):
            if spans[i, 0, t] < spans[i, 1, t]:
                spans[i, 3, listed] = t
                listed += 1
        spans[i, 3, corners.shape[0]] = listed

    # Colours have ten bits a channel, so that four of them can be added up in one word.
    for i, row in qd.ndrange(count, height):
        for column in range(width):
            nearness[i, row, column], colours[i, row, column] = 0.0, (205 << 20) | (212 << 10) | 220
        for at in range(spans[i, 3, corners.shape[0]]):
            t = spans[i, 3, at]
            if spans[i, 0, t] <= row and row < spans[i, 1, t]:
                left, right, slope, level = 0.0, width - 1.0, 0.0, 0.0
                for k in qd.static(range(3)):
                    across = planes[i, t, 3 * k]
                    start = planes[i, t, 3 * k + 1] * row + planes[i, t, 3 * k + 2]
                    slope, level = slope + across, level + start
                    # The slack keeps rounding from opening a crack between neighbours.
                    if across > 1e-12:
                        left = qd.max(left, -start / across - 0.01)
                    elif across < -1e-12:
                        right = qd.min(right, -start / across + 0.01)
                    elif start < 0.0:
                        right = -1.0
                if left <= right:
                    colour = spans[i, 2, t]
                    for column in range(int(qd.ceil(left)), int(right) + 1):
                        if level + slope * column > nearness[i, row, column]:
                            nearness[i, row, column] = level + slope * column
                            colours[i, row, column] = colour

    for i, row in qd.ndrange(count, pictures.shape[1]):
        samples = width // pictures.shape[2]
        above, below = samples * row, samples * (row + 1) - 1
        for column in range(pictures.shape[2]):
            first, last = samples * column, samples * (column + 1) - 1
            total = colours[i, above, first] + colours[i, above, last]
            total += colours[i, below, first] + colours[i, below, last]
            for k in qd.static(range(3)):
                pictures[i, row, column, k] = qd.cast((total >> (22 - 10 * k)) & 255, qd.u8)
