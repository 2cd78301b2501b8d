"""Stretch and bending forces, summed along the walks of `walks`. docs/solver.md derives them."""

import quadrants as qd

from sim.physics.arrays import Arrays, Team, count, first_step
from sim.physics.columns import Count, Hinge, Step, Triangle
from sim.physics.lanes import LANES, WIDTH, Vec3, Wide, larger
from sim.physics.timing import COMPRESSION_SHARE, STRETCH_DAMPING
from sim.physics.vectors import (
    Wide3,
    add,
    add_scaled,
    choose,
    cross,
    dot,
    gather,
    length,
    scale,
    scatter,
    spread,
    sub,
)


@qd.dataclass
class Window:
    """A position or force for each of the three vertices that a walker holds."""

    start: Wide3
    end: Wide3
    behind: Wide3


@qd.func
def _empty_window() -> Window:
    return Window(spread(Vec3(0.0)), spread(Vec3(0.0)), spread(Vec3(0.0)))


@qd.func
def _move_on(keeps_start: qd.template(), start: Wide3, end: Wide3, ahead: Wide3) -> Window:
    return Window(
        choose(keeps_start, start, ahead),
        choose(keeps_start, ahead, end),
        choose(keeps_start, end, start),
    )


@qd.func
def _step_ids(arrays: Arrays, team: Team, block: int, which: qd.template()) -> tuple:
    """The vertices that come in (0) or retire (1) at a step."""
    return [
        team.base + arrays.step_ids[2 * block + which][item] for item in qd.static(range(WIDTH))
    ]


@qd.func
def _principal_stress(inverse_stretch: Wide) -> Wide:
    """Second Piola stress per unit stiffness, for a tension that is linear in the stretch."""
    stress = 1.0 - inverse_stretch
    return larger(stress, COMPRESSION_SHARE * stress)


@qd.func
def _stretch_forces(arrays: Arrays, row: int, side1: Wide3, side2: Wide3) -> tuple[Wide3, Wide3]:
    """The forces on the far ends of a triangle's two sides."""
    a, b, c = [arrays.steps[row + Triangle.INVERSE_REST + at] for at in qd.static(range(3))]
    u = scale(a, side1)
    v = add_scaled(scale(b, side1), c, side2)
    uu, vv, uv = dot(u, u), dot(v, v), dot(u, v)

    mean, difference = 0.5 * (uu + vv), 0.5 * (uu - vv)
    radius = qd.sqrt(difference * difference + uv * uv + 1e-12)
    longest, shortest = qd.sqrt(qd.max(mean + radius, 0.04)), qd.sqrt(qd.max(mean - radius, 0.04))
    inverse_all = 1.0 / (longest * shortest * radius)  # One division serves for three.
    inverse_longest = inverse_all * shortest * radius
    major = _principal_stress(inverse_longest)
    minor = _principal_stress(inverse_all * longest * radius)
    pressure = 0.5 * (major + minor)
    deviation = 0.5 * (major - minor) * (inverse_all * longest * shortest)

    viscosity = (0.5 * STRETCH_DAMPING) * qd.min(inverse_longest * inverse_longest, 1.0)
    metric = row + Triangle.METRIC
    stress_uu = pressure + deviation * difference + viscosity * (uu - arrays.steps[metric])
    stress_vv = pressure - deviation * difference + viscosity * (vv - arrays.steps[metric + 1])
    stress_uv = deviation * uv + viscosity * (uv - arrays.steps[metric + 2])
    restoring = 0.0 - arrays.steps[row + Triangle.STIFFNESS]
    arrays.steps[metric] = uu
    arrays.steps[metric + 1] = vv
    arrays.steps[metric + 2] = uv

    along_u = add_scaled(scale(stress_uu, u), stress_uv, v)
    along_v = add_scaled(scale(stress_uv, u), stress_vv, v)
    on_first = add_scaled(scale(restoring * a, along_u), restoring * b, along_v)
    return on_first, scale(restoring * c, along_v)


@qd.func
def add_stretch_forces(arrays: Arrays, team: Team) -> None:
    """Constant-strain triangles that give way under compression, as cloth does by buckling."""
    at, force = _empty_window(), _empty_window()
    for turn in range(count(arrays, team, Count.STRETCH_STEPS)):
        block = first_step(team) + turn * LANES + team.lane
        row = block * Step.SIZE
        ahead = gather(arrays.positions, _step_ids(arrays, team, block, 0))
        on_end, on_ahead = _stretch_forces(arrays, row, sub(at.end, at.start), sub(ahead, at.start))
        scatter(arrays.forces, _step_ids(arrays, team, block, 1), force.behind, Wide(0.0))
        keeps_start = arrays.steps[row + Step.KEEPS_START] > 0.0
        on_start = sub(force.start, add(on_end, on_ahead))
        force = _move_on(keeps_start, on_start, add(force.end, on_end), on_ahead)
        at = _move_on(keeps_start, at.start, at.end, ahead)


@qd.func
def add_bending_forces(arrays: Arrays, team: Team) -> None:
    """Hinges between triangles, taken a moment ahead, which damps them."""
    at, force = _empty_window(), _empty_window()
    normal_behind, area_behind = spread(Vec3(0.0)), Wide(1.0)
    first = first_step(team) + count(arrays, team, Count.STRETCH_STEPS) * LANES
    for turn in range(count(arrays, team, Count.BENDING_STEPS)):
        block = first + turn * LANES + team.lane
        row = block * Step.SIZE
        ahead = gather(arrays.lookahead, _step_ids(arrays, team, block, 0))
        edge, back, front = sub(at.end, at.start), sub(at.behind, at.start), sub(ahead, at.start)
        area = length(cross(front, edge))
        normal = scale(1.0 / area, cross(front, edge))
        bend = length(sub(normal_behind, normal))  # 2 sin(angle / 2)
        bend = qd.select(dot(normal_behind, front) > 0.0, bend, 0.0 - bend)
        excess = arrays.steps[row + Hinge.REST_BEND] - bend
        moment = arrays.steps[row + Hinge.STIFFNESS] * excess * length(edge)

        # A crushed triangle would otherwise be stiffer than the time step allows.
        least_area = 0.7 * arrays.steps[row + Hinge.SMALLER_AREA] + 1e-12
        on_behind = scale(moment / larger(area_behind, least_area), normal_behind)
        on_ahead = scale(moment / larger(area, least_area), normal)
        along = -1.0 / larger(dot(edge, edge), 0.25 * least_area)
        on_end = add_scaled(
            scale(along * dot(back, edge), on_behind), along * dot(front, edge), on_ahead
        )
        on_start = sub(force.start, add(on_end, add(on_behind, on_ahead)))
        scatter(
            arrays.forces,
            _step_ids(arrays, team, block, 1),
            add(force.behind, on_behind),
            Wide(0.0),
        )
        keeps_start = arrays.steps[row + Step.KEEPS_START] > 0.0
        force = _move_on(keeps_start, on_start, add(force.end, on_end), on_ahead)
        at = _move_on(keeps_start, at.start, at.end, ahead)
        normal_behind, area_behind = normal, area
