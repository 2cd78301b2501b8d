"""Draws capsules as they are, with no mesh: each row of pixels finds the columns that they span."""

import quadrants as qd

from sim.sensors.arrays import (
    Floats2,
    Floats3,
    Ints3,
    depth_key,
    pixel_ray,
    read_intrinsics,
    read_pose,
    read_vector,
    vec2,
    vec3,
)
from sim.task.camera import Label


@qd.func
def _read_ends(props: Floats3, i: int, prop: int) -> tuple[vec3, vec3]:
    end = vec3(props[i, prop, 3], props[i, prop, 4], props[i, prop, 5])
    return read_vector(props, i, prop), end


@qd.func
def _clip(span: vec2, start: vec3, end: vec3, outward: vec3, radius: float) -> vec2:
    """Cut a `span` of shares of an axis to what is within `radius` of a half-space at the eye."""
    first, last, kept = outward.dot(start) - radius, outward.dot(end) - radius, span
    if first > 0.0 and last > 0.0:
        kept = vec2(1.0, 0.0)
    elif first > 0.0:
        kept.x = qd.max(span.x, first / (first - last))
    elif last > 0.0:
        kept.y = qd.min(span.y, first / (first - last))
    return kept


@qd.func
def _tangents(x: float, ahead: float, radius: float) -> vec2:
    """The least and greatest x per unit `ahead` of a circle, unbounded if it is beside the eye."""
    slopes, clear = vec2(-1e6, 1e6), ahead * ahead - radius * radius
    if ahead > 1.001 * radius:
        slopes = (x * ahead + vec2(-radius, radius) * qd.sqrt(x * x + clear)) / clear
    return slopes


@qd.func
def _entry(ray: vec3, start: vec3, axis: vec3, length: float, radius: float) -> float:
    """The multiple of `ray` at which its line enters a capsule; negative if it does not."""
    across, offset = ray - ray.dot(axis) * axis, start - start.dot(axis) * axis
    entry = _sphere_entry(across, offset, radius)
    along = entry * ray.dot(axis) - start.dot(axis)
    if entry > -1e30 and not 0.0 <= along <= length:
        entry = _sphere_entry(ray, start + qd.math.clamp(along, 0.0, length) * axis, radius)
    return entry


@qd.func
def _sphere_entry(ray: vec3, centre: vec3, radius: float) -> float:
    inverse = 1.0 / qd.max(ray.norm_sqr(), 1e-12)
    nearest = ray.dot(centre) * inverse
    inside = radius * radius - (nearest * ray - centre).norm_sqr()
    return nearest - qd.sqrt(inside * inverse) if inside > 0.0 else -1e30


@qd.kernel(fastcache=True)
def draw_props(
    props: Floats3, X_camera_world: Floats3, intrinsics: Floats2, near: float, keys: Ints3
) -> None:
    """Add capsules (n, K, 7) to z-buffers. One that has the eye inside it is not seen."""
    for i, row in qd.ndrange(props.shape[0], keys.shape[1]):
        rotation, shift = read_pose(X_camera_world, i)
        focal, centre = read_intrinsics(intrinsics, i)
        width = keys.shape[2]
        left, right = pixel_ray(0, row, focal, centre), pixel_ray(width - 1, row, focal, centre)
        stretch = qd.sqrt(1.0 + left.y * left.y)
        below, ahead = vec3(0.0, 1.0, -left.y) / stretch, vec3(0.0, left.y, 1.0) / stretch
        beyond_left, beyond_right = left.cross(below).normalized(), below.cross(right).normalized()
        for prop in range(props.shape[1]):
            start, end = _read_ends(props, i, prop)
            radius = props[i, prop, 6]
            start, end = rotation @ start + shift, rotation @ end + shift
            span = _clip(vec2(0.0, 1.0), start, end, below, radius)
            span = _clip(span, start, end, -below, radius)
            if radius <= 0.0 or span.x > span.y:
                continue
            span = _clip(span, start, end, beyond_left, radius)
            span = _clip(span, start, end, beyond_right, radius)
            if span.x > span.y:
                continue
            a, b = start + span.x * (end - start), start + span.y * (end - start)
            one, other = _tangents(a.x, a.dot(ahead), radius), _tangents(b.x, b.dot(ahead), radius)
            slopes = stretch * vec2(qd.min(one.x, other.x), qd.max(one.y, other.y))
            columns = qd.math.clamp(slopes * focal.x + centre.x + vec2(0.49, 0.51), 0.0, width)
            axis, length = (end - start).normalized(1e-24), (end - start).norm()
            for column in range(int(columns.x), int(columns.y)):
                depth = _entry(pixel_ray(column, row, focal, centre), start, axis, length, radius)
                if depth >= near:
                    key = depth_key(depth, Label.ROBOT)
                    keys[i, row, column] = qd.min(keys[i, row, column], key)


@qd.func
def prop_normal(props: Floats3, i: int, point: vec3) -> vec3:
    """The outward unit normal of the capsule whose surface is nearest to a world `point`."""
    normal, least = vec3(0.0, 0.0, 1.0), 1e9
    for prop in range(props.shape[1]):
        start, end = _read_ends(props, i, prop)
        radius = props[i, prop, 6]
        share = (point - start).dot(end - start) / ((end - start).norm_sqr() + 1e-14)
        offset = point - start - qd.math.clamp(share, 0.0, 1.0) * (end - start)
        gap = qd.abs(offset.norm() - radius)
        if radius > 0.0 and gap < least:
            normal, least = offset.normalized(1e-24), gap
    return normal
