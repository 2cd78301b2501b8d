"""Colours a z-buffer from its depths and labels alone, so the cost follows the pixels."""

import numpy as np
import quadrants as qd

from sim.sensors.arrays import (
    Bytes4,
    Floats1,
    Floats2,
    Floats3,
    Ints3,
    ivec2,
    pixel_ray,
    read_intrinsics,
    read_pose,
    read_vector,
    vec3,
)
from sim.sensors.lighting import KEY_LIGHT, light_on, palette, write_pixel
from sim.sensors.raster import ZBuffer
from sim.task.camera import Label


def shade_draft(view: ZBuffer, garment_colours: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, uint8 (n, height, width, 3), from a view a whole number of times as large."""
    lamp = KEY_LIGHT.X_world_camera[0, :3, 3].astype(np.float32)
    colours = palette(garment_colours)
    _shade(view.X_world_camera, view.intrinsics, *view.resolve(), lamp, colours, out)


@qd.func
def _slope(depths: Floats3, labels: Ints3, i: int, pixel: ivec2, step: ivec2) -> float:
    """The relative change of inverse depth per `step`, on the side where the surface goes on."""
    depth, slope = depths[i, pixel.y, pixel.x], 1e9
    for side in qd.static((1, -1)):
        at = pixel + side * step
        if at.min() >= 0 and at.x < depths.shape[2] and at.y < depths.shape[1]:  # noqa: SIM102
            if labels[i, at.y, at.x] == labels[i, pixel.y, pixel.x]:
                change = side * (depth / depths[i, at.y, at.x] - 1.0)
                slope = change if qd.abs(change) < qd.abs(slope) else slope
    return slope if slope < 1e9 else 0.0


@qd.kernel(fastcache=True)
def _shade(
    X_world_camera: Floats3,
    intrinsics: Floats2,
    depths: Floats3,
    labels: Ints3,
    lamp: Floats1,
    colours: Floats3,
    out: Bytes4,
) -> None:
    for i, out_row in qd.ndrange(out.shape[0], out.shape[1]):
        factor = depths.shape[1] // out.shape[1]
        rotation, eye = read_pose(X_world_camera, i)
        focal, centre = read_intrinsics(intrinsics, i)
        for out_column in range(out.shape[2]):
            total = vec3(0.0)
            for row in range(factor * out_row, factor * (out_row + 1)):
                for column in range(factor * out_column, factor * (out_column + 1)):
                    label = labels[i, row, column]
                    colour = read_vector(colours, i, label)
                    if label != Label.NOTHING:
                        ray, normal = pixel_ray(column, row, focal, centre), vec3(0.0, 0.0, 1.0)
                        if label != Label.TABLE:
                            # On a plane, inverse depth is linear in the ray, with the normal as
                            # its gradient.
                            x = focal.x * _slope(depths, labels, i, ivec2(column, row), ivec2(1, 0))
                            y = focal.y * _slope(depths, labels, i, ivec2(column, row), ivec2(0, 1))
                            away = vec3(x, y, 1.0 - x * ray.x - y * ray.y)
                            normal = -(rotation @ away.normalized())
                        point = eye + depths[i, row, column] * (rotation @ ray)
                        colour *= light_on(normal, vec3(lamp[0], lamp[1], lamp[2]) - point, 1.0)
                    total += qd.min(colour, 1.0)
            write_pixel(out, i, out_row, out_column, total / (factor * factor))
