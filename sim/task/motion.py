"""The moves from which primitives are made."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from assets.hanger import Hanger
from sim.task.hanger_poses import at_height
from sim.task.workcell import Grip, Hand, Move, Workcell

type Check = Callable[[np.ndarray], np.ndarray]
"""Looks at some envs once their tip should be in, and returns which it has given up, (n,)."""

PINCH_HEIGHT = 0.015
"""How far [m] above the top layer a hand closes."""


@dataclass(frozen=True, eq=False)
class Motion:
    """Moves some envs of a cell, in which `hand` works the cloth and the other has the hanger."""

    cell: Workcell
    envs: np.ndarray
    hand: Hand
    check: Check | None = None
    going_on: np.ndarray | None = None
    """Which of `envs` still move, (n,). Arguments keep a row for each of them all."""

    def __call__(
        self,
        seconds: float,
        hanger: np.ndarray | None,
        to: np.ndarray | None = None,
        grip: Grip = Grip.KEEP,
    ) -> None:
        """The arguments are those of `Move`."""
        rows = slice(None) if self.going_on is None else self.going_on
        hanger, to = (None if goals is None else goals[rows] for goals in (hanger, to))
        self.cell.move(
            self.envs[rows],
            Move(seconds=seconds, hand=self.hand, grip=grip, position=to, X_world_hanger=hanger),
        )

    def unless_given_up(self) -> Motion:
        """Make the check, if there is one, and go on with the envs that pass it."""
        return self if self.check is None else replace(self, going_on=~self.check(self.envs))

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
