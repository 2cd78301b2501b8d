"""Runs a primitive without moving anything, to learn which moves it would make."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import cast

import numpy as np

from sim.task.motion import Motion
from sim.task.workcell import Move, Workcell

type Script = Callable[[Motion], None]


class Rehearsal:
    """The moves of a script, on the hanger and cloth as they lie before it starts.

    It stands in for the cell, and remembers what it was told, so that a script can be played again
    with more of the forces that it waits for.
    """

    def __init__(self, move: Motion, script: Script) -> None:
        self._cell, self._script = move.cell, script
        self._move = replace(move, cell=cast(Workcell, self), check=None)
        self._lying = move.cell.hanger_poses(move.envs)
        self._heights: dict[bytes, np.ndarray] = {}
        self.hanger, self.arms = move.cell.hanger, move.cell.arms
        self.play()

    def play(self, forces: Iterable[np.ndarray] = ()) -> None:
        """Once `forces` (n, 2, 3) run out the cloth is slack, so a hand goes as far as it may."""
        self.moves: list[Move] = []
        self.felt_before: list[int] = []
        """The numbers of the moves that depend on a new reading of the forces."""
        self._forces = iter(forces)
        self._script(self._move)

    def move(self, envs: np.ndarray, move: Move) -> None:
        self.moves.append(move)

    def hanger_poses(self, envs: np.ndarray) -> np.ndarray:
        goals = [move.X_world_hanger for move in self.moves if move.X_world_hanger is not None]
        return goals[-1] if goals else self._lying

    def cloth_heights(self, envs: np.ndarray, xy: np.ndarray) -> np.ndarray:
        if (key := xy.tobytes()) not in self._heights:
            self._heights[key] = self._cell.cloth_heights(envs, xy)
        return self._heights[key]

    def hand_forces(self, envs: np.ndarray) -> np.ndarray:
        self.felt_before.append(len(self.moves))
        return next(self._forces, np.zeros((len(envs), 2, 3)))


def refusals(move: Motion, script: Script) -> np.ndarray:
    """Why the cell's arms cannot play a script, in words or as an empty string, (n,)."""
    if (arms := move.cell.arms) is None or not len(move.envs):
        return np.full(len(move.envs), "", object)
    arms.find_hangers(move.envs)
    return arms.refusals(move.envs, Rehearsal(move, script).moves)
