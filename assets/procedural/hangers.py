"""Seeded hangers, each a few capsules."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from assets.capsules import capsule_mesh
from assets.hanger import Hanger
from assets.procedural.limits import check_limits, check_not_negative

SMOOTH_FRICTION = (0.5, 0.8)
ROUGH_FRICTION = (0.9, 1.2)

LIMITS = {
    "width": (0.25, 0.55),
    "tip_drop": (0.05, 0.15),
    "apex_drop": (0.01, 0.03),
    "arm_radius": (0.003, 0.015),
    "wire_radius": (0.002, 0.008),
    "hook_height": (0.08, 0.16),
    "hook_radius": (0.015, 0.035),
}

# The corners of a stepped arm, as shares of its run and of its drop.
_STEPS = ((0.0, 0.0), (0.5, 0.35), (0.65, 0.8), (1.0, 1.0))
# Where the hook's corners lie on its circle, from beside the stem over the top to its point.
_HOOK_ANGLES = np.radians([-30.0, 30.0, 90.0, 145.0, 200.0])
_STREAM = 1  # Keeps a hanger's draws apart from those of the garment with the same index.


@dataclass(frozen=True, kw_only=True)
class HangerShape:
    """Measurements of a hanger, from the grasp point on its stem."""

    crossbar: bool = True
    stepped: bool = False
    """Whether each arm has a step down instead of being straight."""
    rough: bool = False
    """Whether it grips cloth, as flock or rubber does."""
    width: float = 0.384
    """Overall, the arms' round ends included [m]."""
    tip_drop: float = 0.085
    """How far the tips lie below the grasp point [m]."""
    apex_drop: float = 0.017
    """How far below the grasp point the arms meet [m]."""
    arm_radius: float = 0.007
    """[m]."""
    wire_radius: float = 0.005
    """Of the stem, the hook and the crossbar [m]."""
    hook_height: float = 0.108
    """Of the top of the hook's centre line [m]."""
    hook_radius: float = 0.025
    """Of the hook's bend [m]."""

    def __post_init__(self) -> None:
        check_limits(self, LIMITS)

    @property
    def kind(self) -> str:
        """Such as "straight-crossbar-smooth"."""
        arms = "stepped" if self.stepped else "straight"
        base = "crossbar" if self.crossbar else "open"
        return f"{arms}-{base}-{'rough' if self.rough else 'smooth'}"


def make_hanger(index: int, *, seed: int = 0) -> Hanger:
    """Hanger number `index` of the endless series `seed`. The eight kinds cycle with the index."""
    check_not_negative(index=index, seed=seed)
    rng = np.random.default_rng([seed, index, _STREAM])
    shape = HangerShape(
        crossbar=index % 2 == 0,
        rough=index % 4 >= 2,
        stepped=index % 8 >= 4,
        width=rng.uniform(0.36, 0.40),
        tip_drop=rng.uniform(0.078, 0.092),
        apex_drop=rng.uniform(0.015, 0.02),
        arm_radius=rng.uniform(0.006, 0.008),
        wire_radius=rng.uniform(0.0045, 0.0055),
        hook_height=rng.uniform(0.102, 0.116),
        hook_radius=rng.uniform(0.022, 0.028),
    )
    return build_hanger(shape, f"hanger-{index:04d}-{shape.kind}")


def hanger_split(index: int) -> Literal["train", "test"]:
    """Only the straight, smooth kinds are for training, as in RoboHanger."""
    check_not_negative(index=index)
    return "test" if index % 8 >= 2 else "train"


def hanger_kind(name: str) -> str:
    """The `HangerShape.kind` in the name of one of the series. Any other name is its own kind."""
    return re.sub(r"^hanger-\d+-", "", name)


def build_hanger(shape: HangerShape, name: str) -> Hanger:
    """Make the capsules, surface and keypoints of `shape`. The hook opens to the left."""
    run, drop = shape.width / 2 - shape.arm_radius, shape.tip_drop - shape.apex_drop
    corners = _STEPS if shape.stepped else (_STEPS[0], _STEPS[-1])
    right = [(run * x, -shape.apex_drop - drop * y, 0.0) for x, y in corners]
    left = [(-x, y, z) for x, y, z in right]

    bend, centre = shape.hook_radius, shape.hook_height - shape.hook_radius
    hook = [right[0], (0.0, centre - bend, 0.0)]
    hook += [(bend * math.cos(a), centre + bend * math.sin(a), 0.0) for a in _HOOK_ANGLES]

    rods = [(left, shape.arm_radius), (right, shape.arm_radius), (hook, shape.wire_radius)]
    if shape.crossbar:
        rods.append(([left[-1], right[-1]], shape.wire_radius))
    friction = ROUGH_FRICTION if shape.rough else SMOOTH_FRICTION
    return join_rods(name, rods, friction)


def join_rods(
    name: str,
    rods: Sequence[tuple[Any, float]],
    friction_range: tuple[float, float] = SMOOTH_FRICTION,
) -> Hanger:
    """A hanger of rods, each its corners (k, 3) and radius [m].

    The first three are the left arm, the right arm and the hook, each from the apex outwards.
    """
    left, right, hook = (corners for corners, _ in rods[:3])
    capsules = np.array(
        [(*start, *end, radius) for rod, radius in rods for start, end in pairwise(rod)], np.float32
    )
    vertices, faces = capsule_mesh(capsules)
    return Hanger(
        name=name,
        capsules=capsules,
        vertices=vertices,
        faces=faces,
        tips=np.array([left[-1], right[-1]], np.float32),
        hook_top=np.array(max(hook, key=lambda point: point[1]), np.float32),
        friction_range=friction_range,
    )
