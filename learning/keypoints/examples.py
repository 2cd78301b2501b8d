"""Views made ready for the network, and the losses on random batches of them."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import torch

from assets.errors import InputError
from assets.procedural.varied_hangers import GRASP_RISE
from learning.keypoints.chart import flatten
from learning.keypoints.grouping import Groups, concatenate, group
from learning.keypoints.network import KeypointNetwork
from learning.keypoints.views import View
from learning.torch_device import low_precision

_SCALES = (0.75, 1.25)
_MOST_STRETCH = 0.06
_MOST_TURN = 0.06  # [rad]
_MOST_SHIFT = 0.008  # [m]
_VOTING_REACH = 0.025  # [m]
_LOSS_UNIT = 0.01  # [m]
_BATCH_WITHOUT_GRADIENTS = 64


class Examples:
    """The views that the detector accepts, grouped once and kept on `device`."""

    def __init__(self, views: Iterable[View], device: torch.device) -> None:
        groups, keypoints = [], []
        for view in views:
            with suppress(InputError):
                chart, points = flatten(view.cloud, view.viewpoint)
                groups.append(group(points, chart.eye))
                keypoints.append(chart.from_world(view.keypoints))
        self._groups = concatenate(groups).to(device)
        self._keypoints = torch.tensor(np.array(keypoints), dtype=torch.float32, device=device)

    def __len__(self) -> int:
        return len(self._keypoints)

    def losses(
        self, network: KeypointNetwork, count: int, rng: np.random.Generator
    ) -> dict[str, torch.Tensor]:
        """Distances [cm] of the keypoints and of the single votes, on `count` altered examples."""
        groups, keypoints = self._draw(count, rng)
        with low_precision(keypoints.device):
            votes = network(groups)
        misses = (votes.places - keypoints[:, None]).norm(dim=-1)
        # Patches near a keypoint learn to vote for it even while they are given no weight.
        gaps = (groups.centres[:, :, None] - keypoints[:, None]).norm(dim=-1)
        nearness = (-((gaps / _VOTING_REACH) ** 2)).softmax(dim=1)
        return {
            "keypoints": (votes.keypoints - keypoints).norm(dim=-1).mean() / _LOSS_UNIT,
            "votes": (misses * (votes.weights + nearness) / 4).sum(dim=1).mean() / _LOSS_UNIT,
        }

    def errors(self, network: KeypointNetwork) -> np.ndarray:
        """Distances [m] (n, 3) from the true keypoints, in chart coordinates."""
        starts = range(0, len(self), _BATCH_WITHOUT_GRADIENTS)
        batches = (self._groups.rows(slice(i, i + _BATCH_WITHOUT_GRADIENTS)) for i in starts)
        with torch.inference_mode():
            found = torch.cat([network(batch).keypoints for batch in batches])
        return (found - self._keypoints).norm(dim=-1).cpu().numpy()

    def _draw(self, count: int, rng: np.random.Generator) -> tuple[Groups, torch.Tensor]:
        """Examples that are mirrored, scaled, turned and moved, which keeps their groups."""
        device = self._keypoints.device
        rows = torch.tensor(rng.integers(len(self), size=count), device=device)
        groups, keypoints = self._groups.rows(rows), self._keypoints[rows]

        mirrored = rng.random(count) < 0.5
        maps = np.eye(3) * (1 + rng.uniform(-_MOST_STRETCH, _MOST_STRETCH, (count, 1, 3)))
        maps[:, 0, 1] = rng.uniform(-_MOST_TURN, _MOST_TURN, count)
        maps[:, 1, 0] = -maps[:, 0, 1]
        maps[mirrored, 0] *= -1
        maps *= rng.uniform(*_SCALES, (count, 1, 1))
        linear = keypoints.new_tensor(maps)
        shifts = keypoints.new_tensor(rng.uniform(-1, 1, (count, 1, 3)) * _MOST_SHIFT * [1, 1, 0])

        def move(points: torch.Tensor) -> torch.Tensor:
            return (points.view(count, -1, 3) @ linear + shifts).view(points.shape)

        swap = torch.tensor(mirrored, device=device)[:, None, None]
        keypoints = move(torch.where(swap, keypoints[:, [0, 2, 1]], keypoints))
        keypoints[:, 0, 1] += GRASP_RISE * (1 - linear[:, 1, 1])  # The rise does not scale.
        return Groups(move(groups.patches), groups.regions, move(groups.eyes)), keypoints
