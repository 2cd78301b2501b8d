"""Stored episodes in the place of Stable-Baselines3's replay buffer."""

from collections.abc import Sequence

import numpy as np
import torch
from stable_baselines3.common.type_aliases import ReplayBufferSamples

from learning.sac.networks import Encoding
from learning.value_maps.samples import Samples


class StoredTransitions:
    """Gives augmented batches that have both primitives in equal parts, with the env's rewards."""

    def __init__(
        self, samples: Sequence[Samples], encoding: Encoding, untried: float, device: torch.device
    ) -> None:
        self.rng = np.random.default_rng(0)
        """What the next batch is drawn with."""
        self._samples, self._encoding = samples, encoding
        self._untried, self._device = untried, device
        self._inserted = [np.array(each.inserted) for each in samples]
        self._rewards = [np.subtract(each.inserted, each.faults, dtype=float) for each in samples]
        # Just the episodes whose first primitive succeeded have a second, in the same order.
        self._second_of = (self._inserted[0].cumsum() - 1).clip(min=0)

    def sample(self, batch_size: int, env: None = None) -> ReplayBufferSamples:
        rng, count = self.rng, batch_size // 2
        first = rng.integers(len(self._samples[0]), size=count)
        onward = self._inserted[0][first]
        # One picture serves as the next observation and as a sample of the second primitive.
        others = rng.integers(len(self._samples[1]), size=count)
        numbers = first, np.where(onward, self._second_of[first], others)
        observations, actions = [], []
        for stage, view in enumerate(self._encoding.views):
            batch = self._samples[stage].take(numbers[stage], view, rng, self._device)
            observations.append(self._encoding.observations(batch.crops, stage))
            actions.append(self._encoding.actions(batch.places, stage))
        rewards = np.concatenate(
            [each[at] for each, at in zip(self._rewards, numbers, strict=True)]
        )
        ended = np.concatenate([~onward, np.ones(count, bool)])
        untried = rng.uniform(size=2 * count) < self._untried

        def column(values: np.ndarray) -> torch.Tensor:
            return torch.from_numpy(values[:, None]).to(self._device).float()

        tried = torch.cat(actions)
        return ReplayBufferSamples(
            observations=torch.cat(observations),
            actions=tried.lerp(2 * torch.rand_like(tried) - 1, column(untried)),
            next_observations=torch.cat([observations[1]] * 2),
            dones=column(ended | untried),
            rewards=column(rewards * ~untried),
        )
