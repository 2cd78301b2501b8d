"""The scripted expert: it grasps the peg from the side, and finds the hole along its rim."""

from collections.abc import Iterator
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sim.peg.progress import GRASP_HEIGHT, Situation
from sim.peg.world import HOLE_DEPTH

if TYPE_CHECKING:  # Importing it would load its kernels before the user's device is started.
    from sim.peg.cell import PegCell

type Targets = Iterator[np.ndarray]

OPEN, SHUT = 0.35, -0.08
"""Targets of the gripper [rad]."""

_HOVER, _TILT = (-0.0075, 0.001, 0.01), 0.27
_RIM_SEARCH = (
    # Seconds, the foot's target from the mouth of the hole [m], and the pitch [rad].
    (0.6, (-0.0075, 0.001, -0.004), _TILT),  # The foot's lowest edge dips into the hole,
    (0.7, (-0.0025, -0.0015, -0.008), 0.25),  # slides along the rim until that centres it,
    (0.7, (-0.0005, -0.001, -0.01), 0.1),  # and stays there while the peg is set upright.
    (0.6, (-0.003, -0.0005, -0.012), -0.02),
    (0.4, (-0.002, 0.0, -0.017), -0.01),
)
_ENTERED = 0.006
"""[m]"""
_SHAKE, _SHAKE_MEMORY = np.array([0.005, 0.003, 0.005, 0.006, 0.006, 0.01]), 0.95
"""A demonstration's disturbance of each target [rad], and the share of it that outlasts a step."""


class PegExpert:
    """It knows where the peg and the hole are, and repeats a grasp or a search that fails.

    While it demonstrates, its targets are shaken, and `intended` has what it meant to do.
    """

    period = 1

    def __init__(self, demonstrating: bool) -> None:
        self._demonstrating = demonstrating
        self._scripts: dict[int, Targets] = {}
        self._shakes: dict[int, Targets] = {}

    def reset(self, cell: PegCell, envs: np.ndarray, seeds: np.ndarray) -> None:
        for env, seed in zip(envs.tolist(), seeds, strict=True):
            self._scripts[env] = _episode(Moves(cell, env))
            self._shakes[env] = _shakes(np.random.default_rng([seed, 1]))

    def act(self, cell: PegCell, envs: np.ndarray) -> np.ndarray:
        targets = np.array([next(self._scripts[env]) for env in envs.tolist()])
        if not self._demonstrating:
            return targets
        self.intended = targets
        return targets + [next(self._shakes[env]) for env in envs.tolist()]


def _episode(moves: Moves) -> Targets:
    yield from moves.grasp()
    yield from moves.insert()
    yield from moves.release()
    yield from repeat(moves.target)


def _shakes(rng: np.random.Generator) -> Targets:
    """A smooth random drift, which is stronger in some episodes than in others."""
    kick = rng.uniform(0.3, 2.0) * _SHAKE * np.sqrt(1 - _SHAKE_MEMORY**2)
    drift, shake = np.zeros((2, len(_SHAKE)))
    while True:
        drift = _SHAKE_MEMORY * drift + kick * rng.standard_normal(len(_SHAKE))
        shake = shake + 0.3 * (drift - shake)
        yield shake


class Moves:
    """The parts of an episode in one env."""

    def __init__(self, cell: PegCell, env: int) -> None:
        self._cell, self._env, self.reach = cell, env, cell.reach
        self._foot_in_tool = np.array([0.0, 0.0, -GRASP_HEIGHT])
        self.target = cell.states[env].ctrl - cell.zero_errors[env]

    def now(self) -> Situation:
        return self._cell.situation(np.array([self._env]))

    def approach(self) -> Targets:
        """The fixed jaw is on the left, and passes the peg with room to spare."""
        foot = self.now().foot[0]
        yield from self.move(0.8, foot, (-0.028, 0.008, 0.008), grip=OPEN)
        yield from self.move(0.8, foot, (0.0, 0.006, 0.0), grip=OPEN - 0.05)

    def grasp(self) -> Targets:
        while self.now().jaws[0] < 2:
            yield from self.approach()
            yield from self.move(0.8, self.now().foot[0])
        yield from self.move(0.7, self.now().foot[0], (0, -0.005, HOLE_DEPTH + 0.012))

    def insert(self) -> Targets:
        mouth = self.now().mouth[0]
        while self.now().depth[0] < _ENTERED:
            lean = self.find_peg_in_jaws()
            yield from self.move(1.2, mouth, _HOVER, pitch=_TILT - lean)
            for seconds, offset, pitch in _RIM_SEARCH:
                yield from self.move(seconds, mouth, offset, pitch=pitch - lean)
        yield from self.move(0.6, mouth, (-0.001, 0.0, -HOLE_DEPTH - 0.007))

    def release(self) -> Targets:
        foot = self.now().foot[0]
        yield from self.move(0.7, foot, (0.0, 0.006, 0.0), grip=OPEN)
        yield from self.move(1.0, foot, (-0.03, 0.008, 0.01), grip=OPEN)

    def find_peg_in_jaws(self) -> float:
        """Aim the foot as the peg is held now, and return how far it leans forward [rad]."""
        now = self.now()
        rotation = self._cell.states[self._env].site("tool").xmat.reshape(3, 3)
        self._foot_in_tool = (now.foot[0] - now.tool[0]) @ rotation
        return float(np.arcsin(now.axis[0] @ rotation[:, 0]))

    def move(
        self,
        seconds: float,
        place: np.ndarray,
        offset: ArrayLike = 0.0,
        *,
        grip: float = SHUT,
        pitch: float = 0.0,
        press: float = 0.0,
    ) -> Targets:
        """Bring the foot of a held peg to `place + offset` [m], and push down with `press` [N]."""
        joints = self.reach.solve(place + np.asarray(offset), pitch, self._foot_in_tool)
        joints = np.append(joints, grip)
        target = joints + self.reach.sag(joints, press) - self._cell.zero_errors[self._env]
        yield from self.glide(seconds, target)

    def glide(self, seconds: float, target: np.ndarray) -> Targets:
        steps = round(seconds * self._cell.task.rate)
        path, self.target = np.linspace(self.target, target, steps + 1)[1:], target
        yield from path
