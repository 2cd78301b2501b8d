"""What a simulated cell looks like at one moment, as coloured meshes."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from assets.capsules import capsule_mesh

if TYPE_CHECKING:
    from sim.wardrobe import Setup

type Colour = tuple[float, float, float]
"""RGB from 0 to 1."""

TABLE_COLOUR, HANGER_COLOUR, ROBOT_COLOUR = (
    (0.87, 0.85, 0.81),
    (0.85, 0.56, 0.24),
    (0.58, 0.61, 0.65),
)
CLOTH_COLOUR = (0.25, 0.47, 0.75)
TABLE_BOX = ((-0.75, -0.4), (0.75, 1.2))
"""Lowest and highest (x, y) [m] of the table top, which is at z = 0."""


@dataclass(frozen=True, eq=False)
class Shape:
    vertices: np.ndarray
    """In its own frame [m], (V, 3)."""
    faces: np.ndarray
    colour: Colour
    X_world_shape: np.ndarray = field(default_factory=lambda: np.eye(4))


type Shapes = dict[str, Shape]
"""By name. A cell's `shapes(env)` gives them, with what is of most interest first."""

_TABLE = Shape(
    np.array([(x, y, 0.0) for y in np.array(TABLE_BOX)[:, 1] for x in np.array(TABLE_BOX)[:, 0]]),
    np.array([(0, 1, 3), (0, 3, 2)]),
    TABLE_COLOUR,
)


def inside_colour(colour: np.ndarray) -> np.ndarray:
    return 0.45 * colour + 0.55


def cloth_shapes(
    positions: np.ndarray, faces: np.ndarray, colour: Colour, rigid: np.ndarray
) -> Shapes:
    """Both sides of a cloth, the table, and `rigid` capsules (K, 7) in the world."""
    return {
        "cloth": Shape(positions, faces, colour),
        "inside": Shape(positions, faces[:, ::-1], tuple(inside_colour(np.array(colour)))),
        "table": _TABLE,
        "robot": Shape(*capsule_mesh(rigid), ROBOT_COLOUR),
    }


def hanging_shapes(
    setup: Setup, positions: np.ndarray, X_world_hanger: np.ndarray, robot: np.ndarray
) -> Shapes:
    hanger = Shape(setup.hanger.vertices, setup.hanger.faces, HANGER_COLOUR, X_world_hanger.copy())
    return cloth_shapes(positions, setup.garment.faces, setup.colour, robot) | {"hanger": hanger}


def finger_capsules(hands: np.ndarray) -> np.ndarray:
    """Something to show for free hands at these points (n, 3), (n, 7)."""
    return np.column_stack([hands, hands + np.array([0.0, 0.0, 0.1]), np.full(len(hands), 0.012)])
