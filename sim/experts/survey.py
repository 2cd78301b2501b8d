"""What an expert may know of the cloth and the hanger, in the collar's frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sim.task.collar import to_table
from sim.task.hanger_poses import FINGER_RADIUS, clearance
from sim.task.primitives import PRIMITIVES

if TYPE_CHECKING:
    from sim.table.cell import SimulatedWorkcell

type Generators = Sequence[np.random.Generator]

TRIES = 512
CORNERS = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])


@dataclass(frozen=True, eq=False)
class Survey:
    """Some envs of a cell. Points are (n, k, 2) [m], in the frames of `collars` (n, 3)."""

    cell: SimulatedWorkcell
    envs: np.ndarray
    collars: np.ndarray
    generators: Generators

    def uniform(self, low: ArrayLike, high: ArrayLike, count: int = TRIES) -> np.ndarray:
        """`count` points for each env."""
        bounds = np.asarray(low, float), np.asarray(high, float)
        return np.array([rng.uniform(*bounds, (count, 2)) for rng in self.generators])

    def happens(self, probability: float) -> np.ndarray:
        return np.array([rng.uniform() < probability for rng in self.generators])

    def layers_around(self, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Layer counts (n, k, m) at `offsets` (m, 2) from each of the points."""
        probes = to_table(points[:, :, None] + offsets, self.collars)
        counts = self.cell.layer_counts(self.envs, probes.reshape(len(self.envs), -1, 2))
        return counts.reshape(probes.shape[:3])

    def room(self, points: np.ndarray, press: np.ndarray | None = None) -> np.ndarray:
        """Which points a hand can reach beside the hanger, as it lies or on `press` (n, 2)."""
        hangers = [self.cell.hanger(env) for env in self.envs]
        poses = self.cell.hanger_poses(self.envs)
        if press is not None:
            pressing_poses = PRIMITIVES[self.cell.config.primitives].pressing_poses
            poses = pressing_poses(hangers, to_table(press, self.collars), self.collars[:, 2])
        places = to_table(points, self.collars)
        gaps = [clearance(*each) for each in zip(hangers, poses, places, strict=True)]
        return np.array(gaps) > FINGER_RADIUS + 0.003

    def in_hanger_frame(self, points: np.ndarray) -> np.ndarray:
        poses = self.cell.hanger_poses(self.envs)
        offsets = to_table(points, self.collars) - poses[:, None, :2, 3]
        return np.einsum("nki,nij->nkj", offsets, poses[:, :2, :2])


def best(points: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each env's point (n, 2) with the highest of the scores (n, k)."""
    return points[np.arange(len(points)), scores.argmax(axis=1)]
