"""How far each episode has come, judged from where the peg is and what touches it."""

from dataclasses import dataclass

import numpy as np

from sim.peg.world import HOLE_DEPTH, PEG_RADIUS
from sim.task.peg_task import Phase

GRASP_HEIGHT = 0.034
"""Where the jaws should hold the peg, above its foot [m]."""
FLUSH = 0.0005
"""How far a seated peg's foot may be above the end of the hole [m]."""

_NEAR_PEG, _LIFTED, _NEAR_HOLE = 0.015, 0.005, 0.015
"""[m]"""
_FALLEN = np.cos(np.radians(60))
_RELEASED_STEPS = 10


@dataclass(frozen=True)
class Situation:
    """The privileged state, with a row for each env. Places are in the world [m]."""

    tool: np.ndarray
    foot: np.ndarray
    """The middle of the peg's lower end."""
    axis: np.ndarray
    """The peg's, a unit vector from foot to head."""
    mouth: np.ndarray
    """The middle of the hole's upper end."""
    jaws: np.ndarray
    """How many of them touch the peg."""

    @property
    def off_centre(self) -> np.ndarray:
        return np.linalg.norm((self.foot - self.mouth)[:, :2], axis=1)

    @property
    def depth(self) -> np.ndarray:
        """Of the foot in the hole, and 0 outside it."""
        return (self.mouth - self.foot)[:, 2].clip(0, HOLE_DEPTH) * (self.off_centre < PEG_RADIUS)

    @property
    def seated(self) -> np.ndarray:
        return self.depth > HOLE_DEPTH - FLUSH

    @property
    def fallen(self) -> np.ndarray:
        return (self.axis[:, 2] < _FALLEN) & (self.jaws == 0)


class Progress:
    """An episode's phase is the furthest that it has reached, whoever drives the arm."""

    def __init__(self, num_envs: int) -> None:
        self.phases = np.zeros(num_envs, np.int8)
        self._released_for = np.zeros(num_envs, int)

    def reset(self, envs: np.ndarray) -> None:
        self.phases[envs], self._released_for[envs] = Phase.APPROACH, 0

    def advance(self, envs: np.ndarray, now: Situation) -> np.ndarray:
        """Take note of a step, and return which episodes are over."""
        held, seated = now.jaws == 2, now.seated
        reach = np.linalg.norm(now.foot + GRASP_HEIGHT * now.axis - now.tool, axis=1)
        reached = {
            Phase.GRASP: reach < _NEAR_PEG,
            Phase.TRANSPORT: held & (now.foot[:, 2] > _LIFTED),
            Phase.INSERTION: held & (now.off_centre < _NEAR_HOLE),
            Phase.RELEASE: seated,
        }
        furthest = np.max([phase * where for phase, where in reached.items()], axis=0)
        self.phases[envs] = np.maximum(self.phases[envs], furthest)
        self._released_for[envs] = (self._released_for[envs] + 1) * (seated & (now.jaws == 0))
        return self.succeeded(envs) | now.fallen

    def succeeded(self, envs: np.ndarray) -> np.ndarray:
        return self._released_for[envs] >= _RELEASED_STEPS
