"""Stretch and bending forces. docs/solver.md derives them."""

import quadrants as qd

from sim.physics.arrays import ELEMENTS_PER_VERTEX, Arrays, Team, count
from sim.physics.columns import BODY_EDGES, Count, Hinge, Triangle
from sim.physics.lanes import LANES, WIDTH, Wide, blocks, larger, turns
from sim.physics.model import COMPRESSION_SHARE, STRETCH_DAMPING
from sim.physics.vectors import (
    add,
    add_scaled,
    cross,
    dot,
    gather,
    length,
    scale,
    scatter,
    sub,
    vertex_ids,
)


@qd.func
def _principal_stress(inverse_stretch: Wide) -> Wide:
    """Second Piola stress per unit stiffness, for a tension that is linear in the stretch."""
    stress = 1.0 - inverse_stretch
    return larger(stress, COMPRESSION_SHARE * stress)


@qd.func
def add_stretch_forces(arrays: Arrays, team: Team) -> None:
    """Constant-strain triangles that give way under compression, as cloth does by buckling."""
    first = count(arrays, team, Count.FIRST_TRIANGLE)
    total = blocks(count(arrays, team, Count.ELEMENTS) - first)
    first += team.base * ELEMENTS_PER_VERTEX
    for turn in range(turns(total, team.lane)):
        block = turn * LANES + team.lane
        row = (2 * team.base_block + block) * Triangle.SIZE
        element = (first // WIDTH + block) * WIDTH
        ids0 = vertex_ids(arrays.elements, element, 0, team.base)
        ids1 = vertex_ids(arrays.elements, element, 1, team.base)
        ids2 = vertex_ids(arrays.elements, element, 2, team.base)
        origin = gather(arrays.positions, ids0)
        side1 = sub(gather(arrays.positions, ids1), origin)
        side2 = sub(gather(arrays.positions, ids2), origin)
        a = arrays.triangles[row + Triangle.INVERSE_REST]
        b = arrays.triangles[row + Triangle.INVERSE_REST + 1]
        c = arrays.triangles[row + Triangle.INVERSE_REST + 2]
        u = scale(a, side1)
        v = add_scaled(scale(b, side1), c, side2)
        uu, vv, uv = dot(u, u), dot(v, v), dot(u, v)

        mean, difference = 0.5 * (uu + vv), 0.5 * (uu - vv)
        radius = qd.sqrt(difference * difference + uv * uv + 1e-12)
        inverse_major = 1.0 / qd.sqrt(qd.max(mean + radius, 0.04))
        major = _principal_stress(inverse_major)
        minor = _principal_stress(1.0 / qd.sqrt(qd.max(mean - radius, 0.04)))
        pressure, deviation = 0.5 * (major + minor), 0.5 * (major - minor) / radius
        viscosity = (0.5 * STRETCH_DAMPING) * qd.min(inverse_major * inverse_major, 1.0)
        metric = row + Triangle.METRIC
        stress_uu = pressure + deviation * difference + viscosity * (uu - arrays.triangles[metric])
        stress_vv = pressure - deviation * difference + viscosity * (vv - arrays.triangles[metric + 1])
        stress_uv = deviation * uv + viscosity * (uv - arrays.triangles[metric + 2])
        arrays.triangles[metric] = uu
        arrays.triangles[metric + 1] = vv
        arrays.triangles[metric + 2] = uv

        restoring = 0.0 - arrays.triangles[row + Triangle.STIFFNESS]
        along_u = add_scaled(scale(restoring * stress_uu, u), restoring * stress_uv, v)
        along_v = add_scaled(scale(restoring * stress_uv, u), restoring * stress_vv, v)
        force1, force2 = add_scaled(scale(a, along_u), b, along_v), scale(c, along_v)
        scatter(arrays.forces, ids0, scale(-1.0, add(force1, force2)), Wide(0.0))
        scatter(arrays.forces, ids1, force1, Wide(0.0))
        scatter(arrays.forces, ids2, force2, Wide(0.0))


@qd.func
def add_bending_forces(arrays: Arrays, team: Team) -> None:
    """Hinges between triangles, taken one step ahead, which damps them."""
    first = count(arrays, team, Count.FIRST_EDGE) + BODY_EDGES
    total = blocks(count(arrays, team, Count.FIRST_TRIANGLE) - first)
    first += team.base * ELEMENTS_PER_VERTEX
    for turn in range(turns(total, team.lane)):
        block = turn * LANES + team.lane
        row = (3 * team.base_block + block) * Hinge.SIZE
        element = (first // WIDTH + block) * WIDTH
        start_ids = vertex_ids(arrays.elements, element, 0, team.base)
        end_ids = vertex_ids(arrays.elements, element, 1, team.base)
        left_ids = vertex_ids(arrays.elements, element, 2, team.base)
        right_ids = vertex_ids(arrays.elements, element, 3, team.base)
        start = gather(arrays.lookahead, start_ids)
        edge = sub(gather(arrays.lookahead, end_ids), start)
        left = sub(gather(arrays.lookahead, left_ids), start)
        right = sub(gather(arrays.lookahead, right_ids), start)

        left_normal, right_normal = cross(edge, left), cross(right, edge)
        left_area, right_area, span = length(left_normal), length(right_normal), length(edge)
        left_normal = scale(1.0 / left_area, left_normal)
        right_normal = scale(1.0 / right_area, right_normal)
        bend = length(sub(left_normal, right_normal))  # 2 sin(angle / 2)
        bend = qd.select(dot(left_normal, right) > 0.0, bend, 0.0 - bend)
        rest_bend = arrays.hinges[row + Hinge.REST_BEND]
        moment = arrays.hinges[row + Hinge.STIFFNESS] * (rest_bend - bend) * span

        least_area = arrays.hinges[row + Hinge.LEAST_AREA]
        on_left = scale(moment / larger(left_area, least_area), left_normal)
        on_right = scale(moment / larger(right_area, least_area), right_normal)
        along = -1.0 / larger(span * span, 0.25 * least_area)
        on_end = add_scaled(scale(along * dot(left, edge), on_left), along * dot(right, edge), on_right)
        on_start = scale(-1.0, add(on_end, add(on_left, on_right)))
        scatter(arrays.forces, start_ids, on_start, Wide(0.0))
        scatter(arrays.forces, end_ids, on_end, Wide(0.0))
        scatter(arrays.forces, left_ids, on_left, Wide(0.0))
        scatter(arrays.forces, right_ids, on_right, Wide(0.0))
