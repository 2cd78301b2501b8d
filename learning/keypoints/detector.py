"""Finds the keypoints of hangers in their point clouds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch

from assets.errors import InputError
from learning.checkpoints import PRETRAINED, load_checkpoint
from learning.keypoints.chart import flatten
from learning.keypoints.grouping import group
from learning.keypoints.network import KeypointNetwork

CHECKPOINT_NAME, CHECKPOINT_KIND = "keypoints.safetensors", "keypoints"


class KeypointDetector:
    """A trained network with the geometry around it. It runs where the network is."""

    def __init__(self, network: KeypointNetwork) -> None:
        self._network = network.eval()

    @classmethod
    def load(cls, folder: Path = PRETRAINED) -> Self:
        """The shipped detector, or that of a training run's folder, on the CPU."""
        checkpoint = load_checkpoint(Path(folder) / CHECKPOINT_NAME, CHECKPOINT_KIND)
        with torch.random.fork_rng(devices=[]):  # Loading must not use up the caller's draws.
            network = KeypointNetwork()
        checkpoint.load_into(network)
        return cls(network)

    def __call__(self, clouds: Sequence[np.ndarray], viewpoints: np.ndarray) -> np.ndarray:
        """World positions [m] (n, 3, 3) of each hanger's grasp point, left tip and right tip.

        Left and right are as seen from the camera's side, with the hook upwards.

        Args:
            clouds: The world points [m] (k, 3) of each hanger.
            viewpoints: The world position [m] of the camera that saw each, (n, 3).
        """
        if np.shape(viewpoints) != (len(clouds), 3):
            raise InputError(
                f"{len(clouds)} clouds need viewpoints of shape ({len(clouds)}, 3), "
                f"got {np.shape(viewpoints)}. Give one camera position for each."
            )
        device = next(self._network.parameters()).device
        keypoints = np.empty((len(clouds), 3, 3))
        # One at a time, as the rounding in a matrix product depends on the batch's size.
        for i, (cloud, viewpoint) in enumerate(zip(clouds, viewpoints, strict=True)):
            try:
                chart, points = flatten(cloud, viewpoint)
            except InputError as error:
                raise InputError(f"Cloud {i} shows no hanger: {error}") from None
            with torch.inference_mode():
                votes = self._network(group(points, chart.eye).to(device))
            keypoints[i] = chart.to_world(votes.keypoints[0].cpu().numpy())
        return keypoints
