"""Closest points of a point and a triangle, or of two edges, `WIDTH` pairs at a time."""

import quadrants as qd

from sim.physics.lanes import Wide, clamp_unit, kernel_struct
from sim.physics.vectors import Wide3, add_scaled, cross, dot, length, scale, sub

POINT_TRIANGLE, EDGE_EDGE, EDGE_TRIANGLE = 0, 1, 2
"""Kinds of pair. The first two make contact; the third is only checked for crossing."""

EDGE_SHELL = 0.7
"""Share of the thickness that two cloth edges keep. Below 1, flat layers need no edge contacts."""
POINT_SKIN, EDGE_SKIN = 0.4, 0.1
"""Share of the thickness by which a pair may miss its shell and still be listed."""


@kernel_struct
class Weights:
    """The four corners times these, summed, lead from the second element to the first."""

    w0: Wide
    w1: Wide
    w2: Wide
    w3: Wide


@qd.func
def combine(weights: Weights, a: Wide3, b: Wide3, c: Wide3, d: Wide3) -> Wide3:
    """The weighted sum, from differences, which lose less precision. The weights sum to zero."""
    total = add_scaled(scale(weights.w1, sub(b, a)), weights.w2, sub(c, a))
    return add_scaled(total, weights.w3, sub(d, a))


@qd.func
def closest_weights(kind: qd.Template, a: Wide3, b: Wide3, c: Wide3, d: Wide3) -> Weights:
    if qd.static(kind == POINT_TRIANGLE):
        return _point_triangle(sub(a, b), sub(c, b), sub(d, b))
    return _edge_edge(sub(b, a), sub(d, c), sub(a, c))


@qd.func
def facing_direction(kind: qd.Template, a: Wide3, b: Wide3, c: Wide3, d: Wide3) -> Wide3:
    """The unit normal, of either sign, of the triangle or of both edges."""
    across = cross(sub(c, b), sub(d, b))
    if qd.static(kind == EDGE_EDGE):
        across = cross(sub(b, a), sub(d, c))
    return scale(1.0 / length(across), across)


@qd.func
def shell_of(kind: qd.Template, thickness: float, radius: Wide) -> Wide:
    """The gap [m] below which a pair pushes apart. Only the rigid body has a radius."""
    share = qd.static(EDGE_SHELL if kind == EDGE_EDGE else 1.0)
    return qd.select(radius > 0.0, Wide(thickness), Wide(share * thickness))


@qd.func
def _point_triangle(point: Wide3, u: Wide3, v: Wide3) -> Weights:
    uu, uv, vv = dot(u, u) + 1e-14, dot(u, v), dot(v, v) + 1e-14
    pu, pv = dot(point, u), dot(point, v)
    inverse = 1.0 / qd.max(uu * vv - uv * uv, 1e-24)
    inner_s, inner_t = (vv * pu - uv * pv) * inverse, (uu * pv - uv * pu) * inverse

    # Each side's closest point, and its squared distance less that of the first corner.
    s, t = clamp_unit(pu / uu), clamp_unit(pv / vv)
    far_length, far_reach = qd.max(uu + vv - 2.0 * uv, 1e-14), pv - pu - uv + uu
    far = clamp_unit(far_reach / far_length)
    cost_u, cost_v = s * (s * uu - 2.0 * pu), t * (t * vv - 2.0 * pv)
    cost_far = uu - 2.0 * pu + far * (far * far_length - 2.0 * far_reach)
    s = qd.select(cost_u <= cost_v, s, 0.0)
    t = qd.select(cost_u <= cost_v, 0.0, t)
    on_far = (cost_far < cost_u) & (cost_far < cost_v)
    inside = (inner_s > 0.0) & (inner_t > 0.0) & (inner_s + inner_t < 1.0)
    s = qd.select(inside, inner_s, qd.select(on_far, 1.0 - far, s))
    t = qd.select(inside, inner_t, qd.select(on_far, far, t))
    return Weights(Wide(1.0), s + t - 1.0, 0.0 - s, 0.0 - t)


@qd.func
def _edge_edge(u: Wide3, v: Wide3, offset: Wide3) -> Weights:
    uu, uv, vv = dot(u, u) + 1e-14, dot(u, v), dot(v, v) + 1e-14
    ou, ov = dot(offset, u), dot(offset, v)
    s = clamp_unit((uv * ov - ou * vv) / qd.max(uu * vv - uv * uv, 1e-24))
    t = clamp_unit((uv * s + ov) / vv)
    s = clamp_unit((uv * t - ou) / uu)
    return Weights(1.0 - s, s, t - 1.0, 0.0 - t)
