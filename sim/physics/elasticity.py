"""Stretch and bending forces, summed along the walks of `walks`. docs/solver.md derives them."""

import quadrants as qd

from sim.physics.arrays import Arrays, Team, count, first_step
from sim.physics.columns import Count, Hinge, Step, Triangle
from sim.physics.lanes import LANES, WIDTH, Vec3, Wide, bounded, kernel_struct, larger
from sim.physics.points import ID_BITS, gather, scatter
from sim.physics.timing import COMPRESSION_SHARE, STRETCH_DAMPING
from sim.physics.vectors import (
    Wide3,
    add,
    add_scaled,
    choose,
    cross,
    dot,
    length,
    scale,
    spread,
    store,
    sub,
)


@kernel_struct
class Window:
    """A position or force for each of the three vertices that a walker holds."""

    start: Wide3
    end: Wide3
    behind: Wide3


@qd.func
def _empty_window() -> Window:
    return Window(spread(Vec3(0.0)), spread(Vec3(0.0)), spread(Vec3(0.0)))


@qd.func
def _move_on(keeps_start: qd.Template, start: Wide3, end: Wide3, ahead: Wide3) -> Window:
    return Window(
        choose(keeps_start, start, ahead),
        choose(keeps_start, ahead, end),
        choose(keeps_start, end, start),
    )


@qd.func
def _step_ids(arrays: Arrays, team: Team, block: int, which: qd.Template) -> list:
    """The vertices that come in (0) or retire (1) at a step. Use it like `vertex_ids`."""
    return [
        team.base + (arrays.step_ids[2 * block + which][item] & ID_BITS)
        for item in qd.static(range(WIDTH))
    ]


@qd.func
def _principal_stress(squared_stretch: Wide, inverse: Wide) -> Wide:
    """Second Piola stress per unit stiffness; `inverse` is 1 / (3 `squared_stretch` + 1).

    The tension is then linear in the stretch, within 1 % up to 20 %, and needs no square root.
    """
    stress = (2.0 * squared_stretch - 2.0) * inverse
    return larger(stress, COMPRESSION_SHARE * stress)


@kernel_struct
class Strain:
    """The columns u and v of a triangle's deformation gradient F, and the entries of F^T F."""

    u: Wide3
    v: Wide3
    uu: Wide
    vv: Wide
    uv: Wide
    radius: Wide
    """Half the difference between the eigenvalues of F^T F."""


@qd.func
def _strain(arrays: Arrays, row: int, side1: Wide3, side2: Wide3) -> Strain:
    a, b, c = [arrays.steps[row + Triangle.INVERSE_REST + at] for at in qd.static(range(3))]
    u, v = scale(a, side1), add_scaled(scale(b, side1), c, side2)
    uu, vv, uv = dot(u, u), dot(v, v), dot(u, v)
    return Strain(u, v, uu, vv, uv, qd.sqrt(0.25 * (uu - vv) * (uu - vv) + uv * uv + 1e-12))


@qd.func
def _stretch_forces(arrays: Arrays, row: int, strain: Strain) -> tuple[Wide3, Wide3]:
    """The forces on the far ends of a triangle's two sides."""
    uu, vv, uv = strain.uu, strain.vv, strain.uv
    mean, difference = 0.5 * (uu + vv), 0.5 * (uu - vv)
    longest, shortest = mean + strain.radius, mean - strain.radius
    inverse_longest = 1.0 / (3.0 * longest + 1.0)
    major = _principal_stress(longest, inverse_longest)
    minor = _principal_stress(shortest, 1.0 / (3.0 * shortest + 1.0))
    pressure, deviation = 0.5 * (major + minor), (major - minor) * (0.5 / strain.radius)

    viscosity = STRETCH_DAMPING * qd.min(2.0 * inverse_longest, 0.5)
    metric = row + Triangle.METRIC
    stress_uu = pressure + deviation * difference + viscosity * (uu - arrays.steps[metric])
    stress_vv = pressure - deviation * difference + viscosity * (vv - arrays.steps[metric + 1])
    stress_uv = deviation * uv + viscosity * (uv - arrays.steps[metric + 2])
    restoring = 0.0 - arrays.steps[row + Triangle.STIFFNESS]
    a, b, c = [
        restoring * arrays.steps[row + Triangle.INVERSE_REST + at] for at in qd.static(range(3))
    ]
    store(arrays.steps, metric, Wide3(uu, vv, uv))

    u, v = strain.u, strain.v
    on_first = add_scaled(scale(a * stress_uu + b * stress_uv, u), a * stress_uv + b * stress_vv, v)
    return on_first, add_scaled(scale(c * stress_uv, u), c * stress_vv, v)


@qd.func
def add_stretch_forces(arrays: Arrays, team: Team) -> None:
    """Constant-strain triangles that give way under compression, as cloth does by buckling."""
    at, force = _empty_window(), _empty_window()
    first = first_step(team) + team.lane
    # Each turn measures the next triangle and finishes the present one, so that a CPU has other
    # work while it waits for a root or a quotient. Walks begin and end with steps that do none.
    strain = _strain(arrays, first * Step.SIZE, at.start, at.start)
    ahead = gather(arrays.positions, _step_ids(arrays, team, first, 0))
    for turn in range(count(arrays, team, Count.STRETCH_STEPS)):
        block = first + turn * LANES
        row = bounded(block * Step.SIZE)
        scatter(arrays.forces, _step_ids(arrays, team, block, 1), force.behind, Wide(0.0))
        keeps_start = arrays.steps[row + Step.KEEPS_START] > 0.0
        on_end, on_ahead = _stretch_forces(arrays, row, strain)
        at = _move_on(keeps_start, at.start, at.end, ahead)
        ahead = gather(arrays.positions, _step_ids(arrays, team, block + LANES, 0))
        strain = _strain(
            arrays, row + LANES * Step.SIZE, sub(at.end, at.start), sub(ahead, at.start)
        )
        on_start = sub(force.start, add(on_end, on_ahead))
        force = _move_on(keeps_start, on_start, add(force.end, on_end), on_ahead)


@qd.func
def add_bending_forces(arrays: Arrays, team: Team) -> None:
    """Hinges between triangles, taken a moment ahead, which damps them."""
    at, force = _empty_window(), _empty_window()
    normal_behind, area_behind = spread(Vec3(0.0)), Wide(1.0)
    first = first_step(team) + count(arrays, team, Count.STRETCH_STEPS) * LANES + team.lane
    last = first + (count(arrays, team, Count.BENDING_STEPS) - 1) * LANES
    # As for stretch, each turn measures the next triangle.
    normal, area = normal_behind, area_behind
    ahead = gather(arrays.lookahead, _step_ids(arrays, team, first, 0))
    for turn in range(count(arrays, team, Count.BENDING_STEPS)):
        block = first + turn * LANES
        row = bounded(block * Step.SIZE)
        edge, back, front = sub(at.end, at.start), sub(at.behind, at.start), sub(ahead, at.start)
        keeps_start = arrays.steps[row + Step.KEEPS_START] > 0.0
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
        retired = add(force.behind, on_behind)
        force = _move_on(keeps_start, on_start, add(force.end, on_end), on_ahead)
        at = _move_on(keeps_start, at.start, at.end, ahead)
        ahead = gather(arrays.lookahead, _step_ids(arrays, team, qd.min(block + LANES, last), 0))
        normal_behind, area_behind = normal, area
        across = cross(sub(ahead, at.start), sub(at.end, at.start))
        area = length(across)
        normal = scale(1.0 / area, across)
        scatter(arrays.forces, _step_ids(arrays, team, block, 1), retired, Wide(0.0))
