"""Actions of `HangerInsert-v0`: two points of the top-down image, each scaled to -1..1."""

import numpy as np
from numpy.typing import ArrayLike

from sim.task.top_down import SIZE, pixel_to_world, world_to_pixel

BOXES = np.array(
    [
        [[(-0.06, 0.42), (0.06, 0.54)], [(-0.15, 0.35), (0.05, 0.55)]],
        [[(-0.05, 0.40), (0.15, 0.55)], [(0.09, 0.35), (0.19, 0.45)]],
    ]
)
"""Table points [m] are clipped to these, indexed by primitive, point, low or high, and x or y.

The points are press and lift, then drag and rotate.
"""


def action_to_points(actions: ArrayLike, stages: ArrayLike) -> np.ndarray:
    """Actions (n, 4) of primitives `stages` (n,), as table points inside their boxes (n, 2, 2)."""
    pixels = (np.asarray(actions, float).reshape(-1, 2, 2) + 1) * SIZE / 2
    boxes = BOXES[np.asarray(stages)]
    return pixel_to_world(pixels).clip(boxes[..., 0, :], boxes[..., 1, :])


def points_to_action(points: ArrayLike) -> np.ndarray:
    """Table points [m] (n, 2, 2) as actions (n, 4): column and row of each in turn."""
    return (world_to_pixel(points) * 2 / SIZE - 1).reshape(-1, 4).astype(np.float32)
