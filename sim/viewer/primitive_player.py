"""Plays `HangerInsert-v0` on a screen, with points from a policy, a stored row or the user."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from sim.envs import make_workcell
from sim.experts import Policy
from sim.task.actions import points_to_action
from sim.task.frames import Frames
from sim.task.insert_env import InsertVectorEnv
from sim.task.pick_up import Detector
from sim.task.primitives import POINTS
from sim.viewer.decisions import Decisions, Seen
from sim.viewer.moments import Moment, Screen, ValueMaps
from sim.wardrobe import Wardrobe

_PERIOD = 0.05
_PAUSE = 10
"""Moments for which the world stands still to show each point."""
_ONE = np.array([0])
_OUTCOMES = ("s1", "success", "hung", "fault", "fault_cause")


class PrimitivePlayer:
    def __init__(
        self, wardrobe: Wardrobe, screen: Screen, maps: ValueMaps | None, keypoints: Detector | None
    ) -> None:
        self.cell, self._screen = make_workcell(1, wardrobe), screen
        self._decisions = Decisions(wardrobe.config.primitives, maps)
        rules = wardrobe.config.rules(keypoints)
        self._env = InsertVectorEnv(self.cell, rules, autoreset_mode=AutoresetMode.DISABLED)
        self._pictures: Mapping[str, np.ndarray] = {}
        self._caption = ""
        self.cell.frame_seconds = _PERIOD
        self.cell.watch = lambda _envs: screen.show(self._moment())

    def play(self, title: str, seed: int, garment: int, policy: Policy | None) -> dict[str, Any]:
        """Return the outcome and the first `height` seen. With no `policy`, the user clicks."""
        self._screen.begin(title, _PERIOD)
        self._pictures, self._caption = {}, "picking up the hanger"
        seen, _ = self._env.reset(seed=[seed], options={"garment": [garment]})
        first, rngs = seen["height"][0].copy(), [np.random.default_rng([seed, 3, 0])]
        while True:
            action = self._clicked(seen) if policy is None else policy(self.cell, seen, _ONE, rngs)
            points = self._decisions.points(seen, action)
            for count in (1, 2) if policy else (2,):
                moment = self._choosing(seen, points[:count], count - 1)
                for _ in range(_PAUSE):
                    self._screen.show(moment)
            self._caption = " and ".join(POINTS[seen["stage"][0]])
            seen, _, ended, _, info = self._env.step(action)
            if ended[0]:
                self._screen.show(self._moment())
                return {key: info[key][0] for key in _OUTCOMES} | {"height": first}

    def _clicked(self, seen: Seen) -> np.ndarray:
        points = np.zeros((2, 2))
        for count in range(2):
            moment = self._choosing(seen, points[:count], count)
            assert moment.marks is not None
            self._screen.show(replace(moment, caption=f"click {moment.caption}"))
            points[count] = self._screen.click(moment.marks.height)
            points = self._decisions.points(seen, points_to_action(points[None]))
        return points_to_action(points[None])

    def _choosing(self, seen: Seen, points: np.ndarray, point: int) -> Moment:
        moment = self._decisions.mark(self._moment(), seen, points, point)
        self._pictures = moment.pictures
        return moment

    def _moment(self) -> Moment:
        forces = np.linalg.norm(self.cell.hand_forces(_ONE), axis=2)
        signals = {
            "coverage": Frames(self.cell.coverage(_ONE), ("left tip", "right tip", "hook")),
            "force [N]": Frames(forces, ("left hand", "right hand")),
        }
        return Moment(
            shapes=self.cell.shapes(0),
            signals=signals,
            pictures=self._pictures,
            caption=self._caption,
        )


def stored_actions(actions: np.ndarray) -> Policy:
    """Repeats a row's (2, 4). If the row has no second action, the middle of the view stands in."""
    return lambda _cell, seen, _envs, _rngs: np.nan_to_num(actions[seen["stage"]])
