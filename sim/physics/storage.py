"""The host's access to a batch's device arrays, which grow with the largest mesh."""

from dataclasses import dataclass

import numpy as np

from assets.errors import InputError
from sim.physics.arrays import CAPACITY_STEP, allocate, most_envs, stretches
from sim.physics.columns import BODY_POINTS, Count, Pair
from sim.physics.lanes import WEAK_DRIVER, WIDTH
from sim.physics.transfer import read_stretch, write_stretch

_KEPT = (
    *("settings", "motion", "counts", "pulls", "vertices", "positions", "forces"),
    *("body_points", "elements", "steps", "step_ids", "boxes"),
)
_WEAK_DRIVER_VERTICES = 200
_PAIR_LISTS = {"pair_corners": WIDTH, "pair_normals": 3, "pairs": Pair.SIZE}
"""The entries of each array for a block of pairs."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All of one environment. It can be restored into any slot of any simulator in the process."""

    vertex_count: int
    parts: dict[str, np.ndarray]
    """The leading entries of its stretch of each array, by name."""
    pairs: tuple[dict[str, np.ndarray], ...] = ()
    """The same for the list of each kind of near pair."""


class Storage:
    def __init__(self, num_envs: int) -> None:
        self.num_envs, self.capacity = num_envs, 0
        self.vertex_counts = np.zeros(num_envs, int)
        """Zero for an environment that is empty."""

    def table(self, name: str) -> np.ndarray:
        """A whole array, with a row for each environment."""
        entries = self.num_envs * self._stretches[name]
        return read_stretch(getattr(self.arrays, name), 0, entries).reshape(self.num_envs, -1)

    def read(self, name: str, env: int, first: int = 0, entries: int | None = None) -> np.ndarray:
        """Entries of one environment's stretch of an array; by default all."""
        stretch = self._stretches[name]
        entries = stretch if entries is None else entries
        return read_stretch(getattr(self.arrays, name), env * stretch + first, entries)

    def save(self, env: int) -> Snapshot:
        parts = {name: self.read(name, env) for name in _KEPT}
        pairs = []
        for kind in range(2):
            listed = min(
                parts["counts"][Count.PAIRS + kind, 0], self._stretches["pair_corners"] // 2
            )
            blocks = -(-listed // WIDTH)
            pairs.append(
                {
                    name: self.read(name, env, kind * self._stretches[name] // 2, blocks * entries)
                    for name, entries in _PAIR_LISTS.items()
                }
            )
        return Snapshot(int(self.vertex_counts[env]), parts, tuple(pairs))

    def restore(self, env: int, snapshot: Snapshot) -> None:
        if not 0 <= env < self.num_envs:
            raise InputError(f"No environment {env} among {self.num_envs}.")
        self.reserve(snapshot.vertex_count)
        for name, values in snapshot.parts.items():
            stretch = self._stretches[name]
            write_stretch(getattr(self.arrays, name), env * stretch, values[:stretch])
        for kind, pair in enumerate(snapshot.pairs):
            for name, values in pair.items():
                first = (2 * env + kind) * self._stretches[name] // 2
                write_stretch(getattr(self.arrays, name), first, values)
        self.vertex_counts[env] = snapshot.vertex_count

    def reserve(self, vertex_count: int) -> None:
        """Make room for meshes of this size, keeping every environment as it is."""
        if WEAK_DRIVER and vertex_count > _WEAK_DRIVER_VERTICES:
            raise InputError(
                "This Vulkan driver cuts long loops short, as the software driver of Mesa 22 does, "
                f"so it can only simulate {_WEAK_DRIVER_VERTICES} vertices. "
                "Upgrade Mesa, or use --device cpu."
            )
        if vertex_count + BODY_POINTS <= self.capacity:
            return
        capacity = -(-(vertex_count + BODY_POINTS) // CAPACITY_STEP) * CAPACITY_STEP
        most = most_envs(capacity)
        if self.num_envs > most:
            raise InputError(
                f"At most {most:,} environments of {vertex_count:,} vertices fit in one batch, "
                f"not {self.num_envs:,}. Use fewer, or longer edges."
            )
        saved = {env: self.save(env) for env in np.flatnonzero(self.vertex_counts).tolist()}
        self.capacity, self._stretches = capacity, stretches(capacity)
        vars(self).pop("arrays", None)  # So that the old and the new never take room together.
        self.arrays = allocate(self.num_envs, capacity)
        for env, snapshot in saved.items():
            self.restore(env, snapshot)
