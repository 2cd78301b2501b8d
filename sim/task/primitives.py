"""The two versions of the primitives, and how they are run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from assets.hanger import Hanger
from sim.task import improved_drag, improved_press, paper_primitives
from sim.task.collar import turned
from sim.task.hanger_poses import step_aside, would_hit
from sim.task.motion import Check, Motion
from sim.task.rehearsal import Script, refusals
from sim.task.workcell import Hand, Workcell

COLLISION = "the hand would hit the hanger"
POINTS = (("press", "lift"), ("drag", "rotate"))
"""What the two points of each primitive are called."""

PrimitivesName = Literal["improved", "paper"]
type Primitive = Callable[[Motion, np.ndarray, np.ndarray], None]
"""Takes its two table points [m] (n, 2, 2) and the collars' yaws [rad] (n,)."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Primitives:
    """Press-and-lift, then drag-and-rotate."""

    steps: tuple[Primitive, Primitive]
    boxes: np.ndarray
    """Limits of the points in the collar's frame [m]: primitive, point, low or high, x or y."""
    pressing_poses: Callable[[list[Hanger], np.ndarray, np.ndarray], np.ndarray]
    resting_offset: tuple[float, float] | None = None
    """Where the collar is after the first primitive, from the press point. None: as it was."""

    sidestep: float = 0.0
    """How far [m] a drag point may move to clear the hanger."""

    def run(
        self,
        cell: Workcell,
        envs: np.ndarray,
        stage: int,
        points: np.ndarray,
        yaws: np.ndarray,
        check: Check,
    ) -> np.ndarray:
        """Run a primitive, and return why each env stays still, or an empty string, (n,)."""
        points, blocked = self.aim(cell, envs, stage, points, yaws)
        causes = np.where(blocked, COLLISION, "").astype(object)
        move = Motion(cell, envs[~blocked], Hand(stage))
        causes[~blocked] = refusals(move, self.script(stage, points[~blocked], yaws[~blocked]))
        if (going := causes == "").any():
            move = Motion(cell, envs[going], Hand(stage), check)
            self.steps[stage](move, points[going], yaws[going])
        return causes

    def script(self, stage: int, points: np.ndarray, yaws: np.ndarray) -> Script:
        return lambda move: self.steps[stage](move, points, yaws)

    def aim(
        self, cell: Workcell, envs: np.ndarray, stage: int, points: np.ndarray, yaws: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The points after any sidestep, and where the hand would still hit the hanger, (n,)."""
        hangers = [cell.hanger(env) for env in envs]
        if stage == 0:
            poses = self.pressing_poses(hangers, points[:, 0], yaws)
        else:
            poses = cell.hanger_poses(envs)
        if stage == 1 and self.sidestep:
            points = points.copy()
            points[:, 0] = step_aside(hangers, poses, points[:, 0], self.sidestep)
        return points, would_hit(hangers, poses, points[:, 1 - stage])

    def collars_after(self, press: np.ndarray, collars: np.ndarray) -> np.ndarray:
        """The collars (n, 3) for the second primitive, given the first one's press points."""
        if self.resting_offset is None:
            return collars
        return np.column_stack([press + turned(self.resting_offset, collars[:, 2]), collars[:, 2]])


PRIMITIVES: dict[PrimitivesName, Primitives] = {
    "improved": Primitives(
        steps=(improved_press.press_and_lift, improved_drag.drag_and_rotate),
        boxes=np.stack([improved_press.BOXES, improved_drag.BOXES]),
        pressing_poses=improved_press.pressing_poses,
        resting_offset=improved_press.RESTING_OFFSET,
        sidestep=0.02,
    ),
    "paper": Primitives(
        steps=(paper_primitives.press_and_lift, paper_primitives.drag_and_rotate),
        boxes=paper_primitives.BOXES,
        pressing_poses=paper_primitives.pressing_poses,
    ),
}
