"""Hangers of many shapes, for learning to find keypoints on ones never seen."""

import numpy as np

from assets.hanger import Hanger
from assets.procedural.hangers import HangerShape, build_hanger, join_rods
from assets.procedural.limits import check_not_negative

GRASP_RISE = 0.010
"""How far the grasp point lies above the top of the arms, where they meet [m]."""

_STREAM = 2  # Keeps these draws apart from those of `make_hanger` and of the garments.


def make_varied_hanger(index: int, *, seed: int = 0) -> Hanger:
    """Hanger number `index` of the endless series `seed`.

    Every fourth is one of the task's eight kinds, in a wider range of sizes. The rest are free in
    form: lopsided, with bent arms, any hook, and often a block for a stem.
    """
    check_not_negative(index=index, seed=seed)
    rng = np.random.default_rng([seed, index, _STREAM])
    if index % 4:
        return _free_form(rng, f"varied-{index:04d}-free")
    shape = _task_shape(rng, kind=index // 4 % 8)
    return build_hanger(shape, f"varied-{index:04d}-{shape.kind}")


def _task_shape(rng: np.random.Generator, kind: int) -> HangerShape:
    arm_radius = rng.uniform(0.004, 0.011)
    return HangerShape(
        crossbar=kind % 2 == 0,
        rough=kind % 4 >= 2,
        stepped=kind >= 4,
        width=rng.uniform(0.33, 0.46),
        tip_drop=rng.uniform(0.065, 0.11),
        apex_drop=arm_radius + GRASP_RISE,
        arm_radius=arm_radius,
        wire_radius=rng.uniform(0.003, 0.007),
        hook_height=rng.uniform(0.09, 0.125),
        hook_radius=rng.uniform(0.018, 0.032),
    )


def _free_form(rng: np.random.Generator, name: str) -> Hanger:
    arm_radius = rng.uniform(0.002, 0.015)
    apex = np.array([0.0, -arm_radius - GRASP_RISE, 0.0])
    drop = rng.uniform(0.045, 0.11)
    left, right = (apex + _arm(rng, side * rng.uniform(0.155, 0.225), drop) for side in (-1, 1))
    hook = np.vstack([apex, _hook(rng)])
    hook_radius = rng.uniform(0.002, min(0.015, 2.2 * arm_radius))

    rods = [(left, arm_radius), (right, arm_radius), (hook, hook_radius)]
    if rng.random() < 0.7:
        height = left[-1, 1] + max(rng.uniform(-0.01, 0.02), 0.0)
        ends = [(np.interp(-height, -arm[:, 1], arm[:, 0]), height, 0.0) for arm in (left, right)]
        rods.append((np.array(ends), min(rng.uniform(0.002, 0.007), arm_radius)))
    if rng.random() < 0.5:
        rods += _stem_block(rng)
    return join_rods(name, rods)


def _arm(rng: np.random.Generator, run: float, drop: float) -> np.ndarray:
    """The corners [m] (2 to 5, 3) of an arm, from the apex at zero to the tip."""
    shares = rng.uniform((1.0, 0.7), 2.0, (rng.integers(1, 5), 2))
    corners = np.cumsum(shares, axis=0) / shares.sum(axis=0) * (run, -drop)
    return np.pad(corners, ((1, 0), (0, 1)))


def _hook(rng: np.random.Generator) -> np.ndarray:
    """The corners [m] (9, 3) of an uneven oval hook, from the top of the stem to its point."""
    bend = rng.uniform(0.018, 0.035, 2)
    centre = np.array([rng.uniform(-0.3, 0.3) * bend[0], rng.uniform(0.085, 0.125) - bend[1]])
    angles = np.radians(np.linspace(rng.uniform(-60.0, 0.0), rng.uniform(160.0, 230.0), 8))
    curve = centre + bend * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    corners = np.vstack([(0.0, centre[1] - bend[1]), curve + rng.uniform(-0.002, 0.002, (8, 2))])
    return np.pad(corners * (rng.choice((-1, 1)), 1), ((0, 0), (0, 1)))


def _stem_block(rng: np.random.Generator) -> list[tuple[np.ndarray, float]]:
    """Four upright rods that overlap into a block with round edges."""
    half_width = rng.uniform(0.006, 0.025)
    half_depth = min(half_width * rng.uniform(0.6, 1.3), 0.025)
    radius = 0.7 * min(half_width, half_depth)
    bottom, top = radius - rng.uniform(0.02, 0.04), rng.uniform(0.02, 0.04) - radius
    return [
        (np.array([(x, bottom, z), (x, top, z)]), radius)
        for x in (radius - half_width, half_width - radius)
        for z in (radius - half_depth, half_depth - radius)
    ]
