"""The moves from which primitives are made."""

from dataclasses import dataclass

import numpy as np

from assets.hanger import Hanger
from sim.task.hanger_poses import at_height
from sim.task.workcell import Grip, Hand, Move, Workcell

PINCH_HEIGHT = 0.015
"""How far [m] above the top layer a hand closes."""


@dataclass(frozen=True, eq=False)
class Motion:
    """Moves some envs of a cell, in which `hand` works the cloth and the other has the hanger."""

    cell: Workcell
    envs: np.ndarray
    hand: Hand

    def __call__(
        self,
        seconds: float,
        hanger: np.ndarray | None,
        to: np.ndarray | None = None,
        grip: Grip = Grip.KEEP,
    ) -> None:
        """The arguments are those of `Move`."""
        self.cell.move(
            self.envs,
            Move(seconds=seconds, hand=self.hand, grip=grip, position=to, X_world_hanger=hanger),
        )

    @property
    def hangers(self) -> list[Hanger]:
        return [self.cell.hanger(env) for env in self.envs]

    def grasp_points(self, xy: np.ndarray, highest: float) -> np.ndarray:
        """Where the hand closes (n, 3) on the cloth over table points, if no higher than that."""
        return at_height(
            xy, np.minimum(self.cell.cloth_heights(self.envs, xy), highest) + PINCH_HEIGHT
        )

    def pulls(self) -> np.ndarray:
        """How hard the cloth pulls on the hand [N], (n,)."""
        return np.linalg.norm(self.cell.hand_forces(self.envs)[:, self.hand], axis=1)
