"""The primitives that stored episodes tried, held in memory for training."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from learning.value_maps.augmentation import misplace, spoil
from learning.value_maps.view import View
from sim.task.actions import action_to_points
from sim.task.primitives import PrimitivesName
from sim.task.store import EpisodeStore
from sim.task.top_down import MASKS

_COLUMNS = ("height", "masks", "collar", "actions", "s1", "success", "hung", "fault", "episode")
_JITTER = 0.5
"""In pixels: a hand does not land exactly where it is sent."""


@dataclass(frozen=True, eq=False)
class Batch:
    crops: Tensor
    places: Tensor
    """Of the two points in the view, (n, 2, 2)."""
    inserted: Tensor
    hung: Tensor


class Samples:
    """One of the two primitives, at 48 kB a sample."""

    def __init__(self, stage: int, primitives: PrimitivesName) -> None:
        self._stage, self._primitives = stage, primitives
        self._rows: list[tuple[np.ndarray, ...]] = []
        self.inserted: list[bool] = []
        self.faults: list[bool] = []
        """Whether each sample's own primitive ended in a fault."""

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, store: EpisodeStore, keys: Collection[int] | None = None) -> None:
        """The episodes with these keys, or all."""
        stage = self._stage
        for stored in store.batches(_COLUMNS, batch_size=64):
            tried = np.isfinite(stored["actions"][:, stage]).all(axis=1)
            if keys is not None:
                tried &= [key in keys for key in stored["episode"].tolist()]
            rows = {name: values[tried] for name, values in stored.items()}
            collars, stages = rows["collar"][:, stage], np.full(tried.sum(), stage)
            self._rows += zip(
                rows["height"][:, stage].astype(np.float16),
                np.packbits(rows["masks"][:, stage], axis=1, bitorder="little"),
                collars.astype(float),
                action_to_points(rows["actions"][:, stage], stages, collars, self._primitives),
                rows[("s1", "success")[stage]],
                rows["hung"],
                strict=True,
            )
            self.inserted += rows[("s1", "success")[stage]].tolist()
            self.faults += (rows["fault"] & (rows["s1"] == stage)).tolist()

    def draw(self, count: int, view: View, rng: np.random.Generator, device: torch.device) -> Batch:
        """A random, augmented batch."""
        return self.take(rng.integers(len(self), size=count), view, rng, device)

    def take(
        self, numbers: np.ndarray, view: View, rng: np.random.Generator, device: torch.device
    ) -> Batch:
        """Those samples, augmented."""
        rows = [self._rows[number] for number in numbers]
        heights, bits, collars, points, inserted, hung = map(np.stack, zip(*rows, strict=True))
        collars = misplace(collars, rng)
        masks = np.unpackbits(bits, axis=1, count=len(MASKS), bitorder="little")
        places = view.from_table(points, collars) + rng.normal(
            0, _JITTER * 2 / view.size, points.shape
        )

        def tensor(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(device).float()

        images = torch.cat([tensor(heights[:, None]), tensor(masks)], dim=1)
        return Batch(spoil(view.crop(images, collars)), *map(tensor, (places, inserted, hung)))
