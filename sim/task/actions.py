"""Actions of `HangerInsert-v0`: two points of the top-down image, each scaled to -1..1."""

import numpy as np
from numpy.typing import ArrayLike

from sim.task.collar import from_table, to_table
from sim.task.primitives import PRIMITIVES, PrimitivesName
from sim.task.top_down import SIZE, pixel_to_world, world_to_pixel


def action_to_points(
    actions: ArrayLike,
    stages: ArrayLike,
    collars: ArrayLike,
    primitives: PrimitivesName = "improved",
) -> np.ndarray:
    """Actions (n, 4) as table points [m] (n, 2, 2), clipped to their boxes.

    `stages` (n,) and `collars` (n, 3) are those of the observations.
    """
    points = pixel_to_world((np.asarray(actions, float).reshape(-1, 2, 2) + 1) * SIZE / 2)
    collars = np.broadcast_to(np.asarray(collars, float), (len(points), 3))
    boxes = PRIMITIVES[primitives].boxes[np.asarray(stages)]
    return to_table(from_table(points, collars).clip(boxes[..., 0, :], boxes[..., 1, :]), collars)


def points_to_action(points: ArrayLike) -> np.ndarray:
    """Table points [m] (n, 2, 2) as actions (n, 4): column and row of each in turn."""
    actions = (world_to_pixel(points) * 2 / SIZE - 1).clip(-1, 1)
    return actions.reshape(-1, 4).astype(np.float32)
