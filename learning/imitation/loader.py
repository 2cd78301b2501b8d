"""Draws windows of observations and the actions that follow them, faster than they are learnt."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from learning.imitation.blueprint import Blueprint
from learning.imitation.recordings import Recordings

type Windows = dict[str, torch.Tensor]
"""`state` and `channel` (n, frames, size), each camera (n, frames, height, width, layers), the
channel's `history` (n, HISTORY, size), which is NaN before the episode began, and in training
`action` (n, horizon, size)."""


class Loader:
    """Decodes and shrinks every episode once, into unnamed files that the system pages in."""

    def __init__(
        self,
        recordings: Recordings,
        blueprint: Blueprint,
        scratch: Path,
        labels: tuple[str, ...] = (),
    ) -> None:
        self._blueprint, lengths = blueprint, recordings.lengths
        self.episodes = np.repeat(np.arange(len(lengths)), lengths)
        """The place among the recordings of each step's episode."""
        self._ends = lengths.cumsum()
        self._starts = self._ends - lengths
        self.steps: dict[str, np.ndarray] = {}
        """Each column, with the episodes end to end."""
        episodes = recordings.episodes([*blueprint.shapes, *labels])
        for start, end, values in zip(self._starts, self._ends, episodes, strict=True):
            columns = {camera: blueprint.picture(camera, values) for camera in blueprint.cameras}
            columns |= {key: values[key].astype(np.float32) for key in ("state", "action")}
            columns |= {key: values[key] for key in labels}
            if blueprint.channel is not None:
                columns["channel"] = values[blueprint.channel].astype(np.float32)
            for key, column in columns.items():
                if key not in self.steps:
                    with tempfile.TemporaryFile(dir=scratch) as file:
                        shape = (len(self.episodes), *column.shape[1:])
                        self.steps[key] = np.asarray(
                            np.memmap(file, column.dtype, "w+", shape=shape)
                        )
                self.steps[key][start:end] = column

    def windows(self, steps: np.ndarray, device: torch.device) -> Windows:
        """Those that end at these steps. An episode's first and last steps pad them."""
        blueprint = self._blueprint
        seen = self.around(steps, blueprint.frame_offsets)
        pictured = self.around(steps, blueprint.picture_offsets)
        windows = {camera: self.steps[camera][pictured] for camera in blueprint.cameras}
        windows["state"] = self.steps["state"][seen]
        windows["action"] = self.steps["action"][self.around(steps, blueprint.action_offsets)]
        if blueprint.channel is not None:
            heard = self.around(steps, blueprint.history_offsets)
            windows["channel"] = self.steps["channel"][seen]
            windows["history"] = self.steps["channel"][heard]
            windows["history"][heard != steps[:, None] + blueprint.history_offsets] = np.nan
        return {key: torch.from_numpy(values).to(device) for key, values in windows.items()}

    def around(self, steps: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The steps (n, k) at these offsets, within each one's episode."""
        episodes = self.episodes[steps, None]
        return (steps[:, None] + offsets).clip(self._starts[episodes], self._ends[episodes] - 1)
