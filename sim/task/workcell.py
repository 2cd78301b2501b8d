"""What envs and primitives need of a robot cell, simulated or real. Hardware is a batch of one."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from assets.hanger import Hanger

if TYPE_CHECKING:
    from sim.task.arm_hands import ArmHands

HANGER_HOME = np.array([[1, 0, 0, 0.6], [0, 1, 0, 0.7], [0, 0, 1, 0.3], [0, 0, 0, 1]])
"""`X_world_hanger` in a free hand before the first primitive, out of the way of the camera."""


class Hand(IntEnum):
    LEFT = 0
    RIGHT = 1


class Grip(IntEnum):
    OPEN = -1
    KEEP = 0
    CLOSE = 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Move:
    """A straight motion at constant speed: one hand works the cloth, the other has the hanger."""

    seconds: float
    hand: Hand
    """The one that works the cloth."""
    grip: Grip = Grip.KEEP
    """What it does before it moves."""
    position: np.ndarray | None = None
    """Where its fingertips arrive [m], (n, 3). None keeps it still."""
    X_world_hanger: np.ndarray | None = None
    """Where the other hand brings the hanger, (n, 4, 4). None lets go of it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Verdict:
    """How a primitive ended; each field is (n,)."""

    inserted: np.ndarray
    """Whether the primitive's tip is covered."""
    hung: np.ndarray
    faults: np.ndarray
    """The cause in words, or an empty string."""
    coverage: np.ndarray
    """Share of the rays from that tip that hit the garment; NaN where it cannot be measured."""


class Workcell(Protocol):
    """A table, a garment, a hanger, two hands and a camera, `num_envs` times over.

    `envs` lists the indices to work on, and other arguments and results have a row for each.
    """

    num_envs: int

    @property
    def arms(self) -> ArmHands | None:
        """What carries the moves out, or None if the hands are free."""

    def reset(
        self, envs: np.ndarray, seeds: np.ndarray, options: Mapping[str, Any], hanger_lies: bool
    ) -> None:
        """Lay a garment out, with the hanger on the table or in the right hand."""

    def hanger_clouds(self, envs: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """The world points [m] (k, 3) that the camera sees of each hanger, and its own (n, 3)."""

    def take_hanger(self, env: int, keypoints: np.ndarray) -> bool:
        """Grasp the hanger at these keypoints (3, 3), and return whether the hand has it."""

    def move(self, envs: np.ndarray, move: Move) -> None: ...

    def observe(self, as_torch: bool) -> tuple[Any, Any]:
        """Every env's top-down heights [m] (N, 128, 128) and masks (N, 3, 128, 128)."""

    def masks(self, envs: np.ndarray) -> np.ndarray:
        """What `observe` would give as masks, for these envs."""

    def hand_forces(self, envs: np.ndarray) -> np.ndarray:
        """The force of the cloth on each hand [N], (n, 2, 3)."""

    def hanger(self, env: int) -> Hanger: ...

    def hanger_poses(self, envs: np.ndarray) -> np.ndarray:
        """`X_world_hanger`, (n, 4, 4)."""

    def cloth_heights(self, envs: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """Height [m] of the top layer over table points (n, 2), or 0."""

    def faults(self, envs: np.ndarray) -> np.ndarray:
        """What has gone wrong in each env, in words, or an empty string, (n,)."""

    def judge(self, envs: np.ndarray, tip: Hand) -> Verdict:
        """Judge the primitive that has just inserted the left or the right tip."""

    def picture(self, envs: np.ndarray) -> np.ndarray:
        """Colour pictures for people, uint8 (n, height, width, 3)."""
