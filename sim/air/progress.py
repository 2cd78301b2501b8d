"""How far each episode has come, when it is given up, and what its failure is called."""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from sim.task.air_task import INSERTION_LIMIT, PHASES

FIRST, LIFT, SECOND, RELEASE = range(len(PHASES))

_NEW_STATE = 0.03
"""A state is new if a tip is further than this [m] from where it was in every earlier one."""
_STALE_SECONDS = 5.0
_SECONDS_AFTER_RELEASE = 1.0


class Ending(Enum):
    COLLIDED = auto()
    PULLED_OUT = auto()
    RELEASED = auto()
    INSERTED = auto()
    """The goal of Types III and IV."""
    STUCK = auto()


@dataclass(frozen=True, kw_only=True)
class Moment:
    """The state after a step."""

    time: float
    """From the start of the episode [s]."""
    tips: np.ndarray
    """Of the hanger, in the world [m], (2, 3)."""
    first_in: bool
    """Whether the outer half of that leg has gone through the collar."""
    second_in: bool
    """Likewise, and its tip has passed under the holding gripper."""
    lifted: bool
    collided: bool
    held: bool
    opened: bool

    @property
    def phase(self) -> int:
        if not self.first_in:
            return FIRST
        return LIFT if not self.lifted else RELEASE if self.second_in else SECOND


@dataclass
class Progress:
    """Of one episode. Times are from its start [s]."""

    patience: float
    first_only: bool
    phase: int = FIRST
    ending: Ending | None = None
    first_inserted: float | None = None
    released: float | None = None
    empty_lift: bool = False
    """Whether the hanger has been lifted with its first leg outside the shirt."""
    _last_new: float = 0.0
    _visited: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 3)))

    def update(self, moment: Moment) -> None:
        now, tips = moment.time, moment.tips
        if self.released is None:
            self.phase = moment.phase
            self.empty_lift |= bool(moment.lifted and not moment.first_in)
            self.released = now if moment.opened else None
        if self.phase > FIRST and self.first_inserted is None:
            self.first_inserted = now
        if (np.linalg.norm(self._visited - tips, axis=2).max(axis=1) > _NEW_STATE).all():
            self._visited, self._last_new = np.vstack([self._visited, tips[None]]), now

        if moment.collided:
            self.ending = Ending.COLLIDED
        elif self.released is not None:
            falling = not (moment.first_in or moment.second_in)
            if falling or now - self.released > _SECONDS_AFTER_RELEASE - 1e-6:
                self.ending = Ending.RELEASED
        elif not moment.held:
            self.ending = Ending.PULLED_OUT
        elif self.first_only and self.phase > FIRST:
            self.ending = Ending.INSERTED
        elif self._out_of_time(now):
            self.ending = Ending.STUCK

    def failure(self) -> str:
        """The paper's name for this episode, if it has not succeeded."""
        insertion = "first insertion" if self.phase == FIRST else "second insertion"
        match self.ending:
            case Ending.COLLIDED:
                return f"collision, {insertion}"
            case Ending.RELEASED:
                return f"drop, {insertion}"
            case Ending.PULLED_OUT:
                return "pulled drop"
            case _:
                return "failed lift" if self.phase == LIFT else f"stuck, {insertion}"

    def _out_of_time(self, now: float) -> bool:
        spent = now - (self.first_inserted or 0.0) + 1e-6
        stale = now - self._last_new + 1e-6 > _STALE_SECONDS
        return spent > INSERTION_LIMIT or (stale and spent > self.patience)
