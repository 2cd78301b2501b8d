"""How a policy's chunks change when one of its inputs is replaced by its training mean."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from learning.imitation.loader import Loader, Windows
from learning.imitation.network import ChunkNetwork
from sim.runs.statistics import resampled_interval

_RESAMPLES = 2000
_FEWEST_EPISODES = 3
"""Resampling fewer would give an interval with next to no width."""


@torch.inference_mode()
def relative_changes(
    network: ChunkNetwork, loader: Loader, steps: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """`z_curr` and `z_pos` of each of these steps. All passes over a step have the same noise."""
    changes: dict[str, list[torch.Tensor]] = {"z_curr": [], "z_pos": []}
    for batch in np.array_split(steps, -(-len(steps) // network.blueprint.profile.batch)):
        windows = loader.windows(batch, network.scales.relative.device)
        seeds = rng.integers(2**63, size=len(batch)).tolist()
        chunks = network.outputs(windows, seeds).flatten(1)
        for key, imputed in _imputed(network, windows).items():
            change = network.outputs(windows | imputed, seeds).flatten(1) - chunks
            changes[key].append(change.norm(dim=1) / (chunks.norm(dim=1) + 1e-8))
    return {key: torch.cat(values).double().cpu().numpy() for key, values in changes.items()}


def summarise_changes(
    frames: Mapping[str, np.ndarray], phases: Sequence[str], seed: int
) -> dict[str, Any]:
    """The means over all frames, and under `phases` over those of each phase that has any."""
    by_phase = {
        phase: _means({key: values[within] for key, values in frames.items()}, seed)
        for phase in phases
        if (within := frames["phase"] == phase).any()
    }
    return _means(frames, seed) | {"phases": by_phase}


def _imputed(network: ChunkNetwork, windows: Windows) -> dict[str, Windows]:
    heard = [key for key in ("channel", "history") if key in windows]
    return {
        "z_curr": {key: network.channel_scale.centre.expand_as(windows[key]) for key in heard},
        "z_pos": {"state": network.scales.state.centre.expand_as(windows["state"])},
    }


def _means(frames: Mapping[str, np.ndarray], seed: int) -> dict[str, Any]:
    episodes = frames["episode"]
    groups = [frames["z_curr"][episodes == each] for each in np.unique(episodes)]
    interval = np.full(2, np.nan)
    if len(groups) >= _FEWEST_EPISODES:
        interval = resampled_interval(groups, np.mean, _RESAMPLES, seed)
    return {
        "frames": len(episodes),
        "z_curr": frames["z_curr"].mean(),
        "z_curr_interval": interval,
        "z_pos": frames["z_pos"].mean(),
    }
