"""How a batch of hanger insertions unfolds, from the start to each verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from assets.errors import InputError
from sim.task.actions import action_to_points
from sim.task.collar import NOMINAL, find_collars
from sim.task.motion import Motion
from sim.task.pick_up import Detector, pick_up
from sim.task.primitives import PRIMITIVES, PrimitivesName
from sim.task.retries import put_back, tip_in_view, withdraw
from sim.task.workcell import Hand, Workcell

MISSED = "the hand missed the hanger on the table"


@dataclass(frozen=True, kw_only=True)
class Rules:
    primitives: PrimitivesName = "improved"
    follow_collar: bool = True
    """Whether the collar is found in the masks, or taken to be where RoboHanger lays it."""
    retries: int = 0
    """How often in an episode a primitive is tried again when its tip is still in view."""
    keypoints: Detector | None = None
    """With a detector, the hanger starts on the table and is picked up."""

    def __post_init__(self) -> None:
        if self.primitives not in PRIMITIVES or self.retries < 0:
            raise InputError(f"Give primitives from {list(PRIMITIVES)}, and 0 or more retries.")
        if self.keypoints is not None and not callable(self.keypoints):
            raise InputError(
                f"keypoints must be a detector, such as KeypointDetector.load(), not "
                f"{self.keypoints!r}."
            )


DEFAULT_RULES = Rules()


def failed_phase(outcome: Mapping[str, Any]) -> str:
    """Where an episode with these labels went wrong, or an empty string."""
    if outcome["fault_cause"] == MISSED:
        return "pick-up"
    return "" if outcome["success"] else "drag-and-rotate" if outcome["s1"] else "press-and-lift"


class Episodes:
    """One episode in each env of a workcell."""

    def __init__(self, cell: Workcell, rules: Rules) -> None:
        self._cell, self._rules, self._primitives = cell, rules, PRIMITIVES[rules.primitives]
        self.running = np.zeros(cell.num_envs, bool)
        self.stages = np.zeros(cell.num_envs, np.int64)
        self.collars = np.tile(NOMINAL.astype(np.float32), (cell.num_envs, 1))
        self._retries = np.zeros(cell.num_envs, np.int64)
        self._missed = np.zeros(cell.num_envs, bool)

    def start(self, envs: np.ndarray, seeds: np.ndarray, options: Mapping[str, Any]) -> None:
        detector = self._rules.keypoints
        self._cell.reset(envs, seeds, options, detector is not None)
        if detector is not None:
            self._missed[envs] = pick_up(self._cell, envs, detector)
        self.running[envs], self.stages[envs], self._retries[envs] = True, 0, 0
        self._find_collars(envs)

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """Run the next primitive of each running episode, and return the rewards and infos."""
        count, stages, retries = self._cell.num_envs, self.stages.copy(), self._retries.copy()
        points = action_to_points(actions, stages, self.collars, self._rules.primitives)
        inserted, hung = np.zeros((2, count), bool)
        causes, coverage = np.full(count, "", object), np.zeros(count)
        causes[self.running & self._missed] = MISSED
        for tip in Hand:
            envs = np.flatnonzero(self.running & ~self._missed & (stages == tip))
            if len(envs):
                lying = dict(zip(envs.tolist(), self._cell.hanger_poses(envs), strict=True))
                check = partial(self._give_up, tip, lying, points[:, 0])
                yaws = self.collars[envs, 2].astype(float)
                causes[envs] = self._primitives.run(
                    self._cell, envs, tip, points[envs], yaws, check
                )
                envs = envs[(causes[envs] == "") & (self._retries[envs] == retries[envs])]
            if len(envs):
                verdict = self._cell.judge(envs, tip)
                causes[envs], coverage[envs] = verdict.faults, verdict.coverage
                inserted[envs], hung[envs] = verdict.inserted, verdict.hung

        fault, second = causes != "", self.running & (stages == 1)
        inserted &= ~fault
        again = self._retries > retries
        onward = self.running & ~second & ~again
        self.stages[onward] = 1
        self.collars[onward] = self._primitives.collars_after(
            points[onward, 0], self.collars[onward]
        )
        self.running &= again | (inserted & ~second)
        return inserted.astype(float) - fault, {
            "s1": second | inserted,
            "success": second & inserted,
            "hung": hung & inserted,
            "fault": fault,
            "fault_cause": causes,
            "coverage": coverage,
            "retries": self._retries.copy(),
        }

    def _give_up(
        self, tip: Hand, lying: Mapping[int, np.ndarray], drag: np.ndarray, envs: np.ndarray
    ) -> np.ndarray:
        """Get those envs ready for another try whose tip is in view, and return which, (n,)."""
        failed = self._retries[envs] < self._rules.retries
        if not failed.any():
            return failed
        look, masks = Motion(self._cell, envs, tip), self._cell.masks(envs)
        # Trying again must not hide a fault.
        failed &= tip_in_view(look, masks, tip) & (self._cell.faults(envs) == "")
        bare = failed & tip_in_view(look, masks, Hand.LEFT)
        self._retries[envs[failed]] += 1
        if len(half_on := envs[failed & ~bare]):
            poses = np.array([lying[env] for env in half_on])
            put_back(Motion(self._cell, half_on, tip), poses, drag[half_on])
        if bare.any():
            withdraw(Motion(self._cell, envs[bare], tip))
            self.stages[envs[bare]] = 0
            self._find_collars(envs[bare])
        return failed

    def _find_collars(self, envs: np.ndarray) -> None:
        if self._rules.follow_collar:
            self.collars[envs] = find_collars(self._cell.masks(envs))
