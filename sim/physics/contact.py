"""Contact and Coulomb friction between near pairs. docs/solver.md explains the two rates."""

import quadrants as qd

from sim.physics.arrays import Arrays, Team, count, counter, flag, setting
from sim.physics.columns import LOADED_PER_VERTEX, Count, Fault, Loaded, Pair, Setting
from sim.physics.lanes import (
    LANES,
    WIDTH,
    Wide,
    block_of,
    blocks,
    bounded,
    claim,
    highest_bit,
    item_numbers,
    item_of,
    larger,
    smaller,
    true_items,
    turns,
)
from sim.physics.pair_lists import first_pair
from sim.physics.points import gather, gather_twins, scatter, vertex_ids
from sim.physics.proximity import (
    EDGE_EDGE,
    Weights,
    closest_weights,
    combine,
    facing_direction,
    shell_of,
)
from sim.physics.vectors import (
    Wide3,
    add_scaled,
    choose,
    dot,
    length,
    load,
    scale,
    store,
    sub,
    zero_unless,
)

_BARRIER = 150.0
"""Scale of the push [m/s^2]: one layer resting on another sinks an eighth of the thickness."""
_DEEPEST = 0.25
"""Share of the shell below which the push stops growing."""
_PARTING_SPEED = 0.04
"""The speed [m/s] at which the barrier parts a pair that nothing presses together."""
_SLIDING_SHARE = 0.3
"""Share of a pair's sliding speed that is added to that, as the load passes from pair to pair."""
_DAMPING = 2.0
"""Twice the damping ratio of a loaded contact, which would chatter as it slides without it."""
_GLIDING = 0.7
"""The cosine from overhead, or the share of the shell in height, from which a pair glides."""
_CALM = 0.3
"""The largest stiffness times step^2 for which a force can be held over a whole step."""


@qd.func
def _fifth(value: Wide) -> Wide:
    return (value * value) * (value * value) * value


@qd.func
def _respond(
    normal: Wide3,
    push: Wide,
    stiffness: Wide,
    damping: Wide,
    move: Wide3,
    shear: Wide3,
    friction: Wide,
) -> tuple[Wide3, Wide3]:
    """A contact's force and its new static shear, given the relative `move` [m] in one step."""
    parting = dot(normal, move)
    pressure = qd.max(push - damping * parting, 0.0)
    drag = scale(0.0 - stiffness, add_scaled(move, 0.0 - parting, normal))
    shear = add_scaled(add_scaled(shear, 0.0 - dot(normal, shear), normal), 1.0, drag)
    damped = add_scaled(shear, 0.5, drag)
    limit = friction * pressure
    force = add_scaled(scale(pressure, normal), qd.min(limit / length(damped), 1.0), damped)
    return force, scale(qd.min(limit / length(shear), 1.0), shear)


@qd.func
def _apply(
    arrays: Arrays,
    team: Team,
    corners: qd.Template,
    block: int,
    weights: Weights,
    where: qd.Template,
    force: Wide3,
    inertia: Wide,
) -> None:
    """Share a force among the four corners. Items outside `where` may hold anything."""
    force, inertia = zero_unless(where, force), qd.select(where, inertia, 0.0)
    shares = [weights.w0, weights.w1, weights.w2, weights.w3]
    for corner in qd.static(range(4)):
        share = qd.select(where, shares[corner], 0.0)
        scatter(
            arrays.forces,
            vertex_ids(corners, block * WIDTH, corner, team.base),
            scale(share, force),
            larger(share, 0.0 - share) * inertia,
        )


@qd.func
def add_calm_contact_forces(arrays: Arrays, team: Team, kind: qd.Template) -> None:
    """Measure the near pairs of a kind; apply the gentle contacts and list the others as loaded."""
    step, substep = setting(arrays, team, Setting.STEP), setting(arrays, team, Setting.SUBSTEP)
    pairs = count(arrays, team, Count.PAIRS + kind)
    for turn in range(turns(blocks(pairs), team.lane)):
        block = turn * LANES + team.lane
        listed = item_numbers() < float(pairs - block * WIDTH)
        block += first_pair(team, kind)
        row = bounded(block * Pair.SIZE)
        corners = [
            gather_twins(
                arrays.positions,
                arrays.velocities,
                vertex_ids(arrays.pair_corners, block * WIDTH, corner, team.base),
            )
            for corner in qd.static(range(4))
        ]
        a, b, c, d = [corner.first for corner in qd.static(corners)]
        weights = closest_weights(kind, a, b, c, d)
        separation = combine(weights, a, b, c, d)
        distance = length(separation)
        # A pair that has slipped through keeps its old side, and is pushed back.
        crossed = dot(separation, load(arrays.pair_normals, 3 * block)) < -0.5 * distance
        distance = qd.select(crossed, 0.0 - distance, distance)
        normal = scale(1.0 / distance, separation)
        radius = corners[qd.static(2 if kind == EDGE_EDGE else 0)].first_fourth
        shell = shell_of(kind, setting(arrays, team, Setting.THICKNESS), radius)
        gap = (distance - radius) / shell
        # What glides well above a triangle or an edge must not bump into its rim or its end.
        facing = facing_direction(kind, a, b, c, d)
        lean = dot(facing, normal)
        upright = larger(lean, 0.0 - lean)
        glides = (upright > _GLIDING) | (upright * distance - radius > _GLIDING * shell)
        normal = choose(glides, scale(qd.select(lean > 0.0, Wide(1.0), -1.0), facing), normal)

        va, vb, vc, vd = [corner.second for corner in qd.static(corners)]
        velocity = combine(weights, va, vb, vc, vd)
        closing = qd.max(0.0 - dot(normal, velocity), 0.0) / shell
        active = listed & (gap - step * closing < 1.0)
        store(arrays.pair_normals, 3 * block, zero_unless(active, normal))

        now = qd.min(qd.max(gap, _DEEPEST), 1.0)
        soon = larger(smaller(gap - step * closing, now), qd.max(0.7 * now, _DEEPEST))
        stiffness = _BARRIER * (1.0 - soon) * (5.0 - 3.0 * soon) / (shell * soon * _fifth(soon))
        impact = qd.min(4.0 * closing * closing / (now * now), 0.5 / (substep * substep))
        stiffness = larger(stiffness, impact)
        push = _BARRIER * (1.0 - now) * (1.0 - now) / _fifth(now)
        # The push may only creep up on the barrier, so a pair found deep in it is not flung out.
        parting = _PARTING_SPEED + _SLIDING_SHARE * length(velocity)
        push = smaller(push, arrays.pairs[row + Pair.PUSH] + stiffness * step * parting)
        push = push - stiffness * shell * qd.max(gap - 1.0, 0.0)
        left = qd.max(push - stiffness * step * dot(normal, velocity), 0.0)
        arrays.pairs[row + Pair.PUSH] = qd.select(active, left, 0.0)
        friction = qd.select(
            radius > 0.0,
            Wide(setting(arrays, team, Setting.BODY_FRICTION)),
            Wide(setting(arrays, team, Setting.CLOTH_FRICTION)),
        )

        old_shear = load(arrays.pairs, row + Pair.SHEAR)
        calm = stiffness * (step * step) <= _CALM
        force, shear = _respond(
            normal, push, stiffness, stiffness, scale(step, velocity), old_shear, friction
        )
        store(arrays.pairs, row + Pair.SHEAR, zero_unless(active, shear))
        fast = substep * (2.0 * substep * stiffness + _DAMPING * qd.sqrt(stiffness))
        inertia = qd.select(calm, stiffness * (step * step), fast)
        _apply(
            arrays,
            team,
            arrays.pair_corners,
            block,
            weights,
            active,
            zero_unless(calm, force),
            inertia,
        )

        loaded = true_items(active & (stiffness * (step * step) > _CALM))
        if loaded != 0:
            # As if it had been running for a substep, so that the first one is damped too.
            before = add_scaled(separation, -substep, velocity)
            push = push + stiffness * substep * dot(normal, velocity)
            rows = [weights.w0, weights.w1, weights.w2, weights.w3, normal.x, normal.y, normal.z]
            more = [old_shear.x, old_shear.y, old_shear.z, before.x, before.y, before.z]
            last = [push, stiffness, friction]
            _list_loaded(arrays, team, block, loaded, rows + more + last)


@qd.func
def _list_loaded(arrays: Arrays, team: Team, block: int, items: int, rows: qd.Template) -> None:
    found = qd.math.popcnt(items)
    slot = claim(arrays.counts, counter(team, Count.LOADED), found)
    if slot + found > LOADED_PER_VERTEX * count(arrays, team, Count.VERTICES):
        flag(arrays, team, Fault.OVERFLOW)
        items = 0
    slot += LOADED_PER_VERTEX * team.base
    while items != 0:
        item = highest_bit(items)
        items = items ^ 1 << item
        arrays.loaded_pair[slot] = block * WIDTH + item
        arrays.loaded_corners[slot] = arrays.pair_corners[block * WIDTH + item]
        row = bounded(block_of(slot) * Loaded.SIZE)
        for column in qd.static(range(Loaded.SIZE)):
            arrays.loaded[row + column][item_of(slot)] = rows[column][item]
        slot += 1


@qd.func
def add_loaded_contact_forces(arrays: Arrays, team: Team) -> None:
    """Apply the loaded contacts, with the normals and weights that they had at the step's start."""
    total = count(arrays, team, Count.LOADED)
    for turn in range(turns(blocks(total), team.lane)):
        block = turn * LANES + team.lane
        listed = item_numbers() < float(total - block * WIDTH)
        block += LOADED_PER_VERTEX * team.base_block
        row = bounded(block * Loaded.SIZE)
        w0, w1, w2, w3 = [arrays.loaded[row + Loaded.WEIGHTS + at] for at in qd.static(range(4))]
        weights = Weights(w0, w1, w2, w3)
        a, b, c, d = [
            gather(
                arrays.positions,
                vertex_ids(arrays.loaded_corners, block * WIDTH, corner, team.base),
            )
            for corner in qd.static(range(4))
        ]
        separation = combine(weights, a, b, c, d)
        move = sub(separation, load(arrays.loaded, row + Loaded.SEPARATION))
        normal = load(arrays.loaded, row + Loaded.NORMAL)
        stiffness = arrays.loaded[row + Loaded.STIFFNESS]
        push = arrays.loaded[row + Loaded.PUSH] - stiffness * dot(normal, move)
        shear, friction = (
            load(arrays.loaded, row + Loaded.SHEAR),
            arrays.loaded[row + Loaded.FRICTION],
        )
        damping = stiffness + qd.sqrt(stiffness) * (
            _DAMPING / setting(arrays, team, Setting.SUBSTEP)
        )
        force, new_shear = _respond(normal, push, stiffness, damping, move, shear, friction)
        store(arrays.loaded, row + Loaded.SEPARATION, separation)
        store(arrays.loaded, row + Loaded.SHEAR, new_shear)
        arrays.loaded[row + Loaded.PUSH] = push
        _apply(arrays, team, arrays.loaded_corners, block, weights, listed, force, Wide(0.0))


@qd.func
def keep_loaded_forces(arrays: Arrays, team: Team) -> None:
    """Hand the push and static friction of the loaded contacts back to their pairs."""
    for turn in range(turns(count(arrays, team, Count.LOADED), team.lane)):
        slot = LOADED_PER_VERTEX * team.base + turn * LANES + team.lane
        pair = arrays.loaded_pair[slot]
        for axis in qd.static(range(3)):
            shear = arrays.loaded[block_of(slot) * Loaded.SIZE + Loaded.SHEAR + axis][item_of(slot)]
            arrays.pairs[block_of(pair) * Pair.SIZE + Pair.SHEAR + axis][item_of(pair)] = shear
        push = arrays.loaded[block_of(slot) * Loaded.SIZE + Loaded.PUSH][item_of(slot)]
        arrays.pairs[block_of(pair) * Pair.SIZE + Pair.PUSH][item_of(pair)] = qd.max(push, 0.0)
