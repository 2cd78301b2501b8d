"""Shows how a primitive's two points are chosen: their boxes, their value maps and the points."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sim.observation_picture import shade
from sim.shapes import Shape
from sim.task.actions import action_to_points
from sim.task.collar import to_table
from sim.task.playing import Row
from sim.task.primitives import POINTS, PRIMITIVES, PrimitivesName
from sim.task.top_down import SIZE, pixel_to_world, world_to_pixel
from sim.viewer.moments import Marks, Moment, Screen, ValueMaps
from sim.viewer.pictures import top_down

type Seen = Mapping[str, np.ndarray]
"""An observation of a batch of one."""

_ABOVE_THE_CLOTH = 0.003


@dataclass(frozen=True)
class Decisions:
    primitives: PrimitivesName
    maps: ValueMaps | None

    def points(self, seen: Seen, action: np.ndarray) -> np.ndarray:
        """Those that the primitive uses [m], (2, 2)."""
        return action_to_points(action, seen["stage"], seen["collar"], self.primitives)[0]

    def mark(self, moment: Moment, seen: Seen, points: np.ndarray, point: int) -> Moment:
        """The moment while the first (0) or second (1) `point` is chosen, with `points` so far."""
        stage = seen["stage"][0]
        boxes = PRIMITIVES[self.primitives].boxes[stage]
        corners = np.stack([boxes[:, (0, 1, 1, 0), 0], boxes[:, (0, 0, 1, 1), 1]], axis=-1)
        corners = to_table(corners[None], seen["collar"])[0]
        pixels = world_to_pixel(corners).reshape(-1, 2).astype(int).clip(0, SIZE - 1)
        (left, top), (right, bottom) = pixels.min(axis=0), pixels.max(axis=0) + 1
        height = float(np.percentile(seen["height"][0, top:bottom, left:right], 80))
        maps = [self.maps(seen, given) for given in (None, *points[:1])] if self.maps else []
        marks = Marks(
            height=height + _ABOVE_THE_CLOTH,
            boxes=corners,
            points=points.copy(),
            values=maps[point] if maps else None,
        )
        pictures = {"value maps" if maps else "observation": top_down(seen, maps)}
        return replace(
            moment, marks=marks, pictures=pictures, caption=f"the {POINTS[stage][point]} point"
        )

    def show_stored(self, screen: Screen, title: str, row: Row) -> None:
        """A row's decisions, a second for each point, over the relief that its camera saw."""
        screen.begin(title, 1.0)
        for stage in np.flatnonzero(np.isfinite(row["actions"]).all(axis=1)):
            seen = {key: row[key][[stage]] for key in ("height", "masks", "collar")}
            seen["stage"] = np.array([stage])
            relief, points = (
                Moment(shapes=_relief(seen)),
                self.points(seen, row["actions"][[stage]]),
            )
            for point in range(2):
                screen.show(self.mark(relief, seen, points[: point + 1], point))


def _relief(seen: Seen) -> dict[str, Shape]:
    """A mesh of the heights for each of the masks, and one for the rest."""
    pixels = np.stack(np.meshgrid(*[np.arange(SIZE) + 0.5] * 2), axis=-1)
    vertices = np.dstack([pixel_to_world(pixels), seen["height"][0]]).reshape(-1, 3)
    corners = np.arange(SIZE**2).reshape(SIZE, SIZE)[:-1, :-1].ravel()
    faces = (corners[:, None, None] + np.array([(0, SIZE, 1), (1, SIZE, SIZE + 1)])).reshape(-1, 3)
    colours = shade(np.zeros((SIZE, SIZE)), seen["masks"][0]).reshape(-1, 3)[faces[:, 0]] / 255
    kinds, owners = np.unique(colours, axis=0, return_inverse=True)
    return {
        f"relief {at}": Shape(vertices, faces[owners == at], tuple(colour))
        for at, colour in enumerate(kinds)
    }
