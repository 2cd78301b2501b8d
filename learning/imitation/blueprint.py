"""What a chunk policy reads and predicts, and so how to build its network again."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from assets.errors import InputError
from learning.imitation.config import BLIND, Model, Route
from learning.imitation.profiles import Profile

HISTORY = 10
"""Samples of the channel that the temporal encoder sees."""


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    model: Model
    profile: Profile
    env: str
    rate: float
    """Of the task [Hz]."""
    names: list[str]
    """Of the entries of `state` and `action`."""
    shapes: dict[str, list[int]]
    """Of one step of each observation that training read."""
    cameras: dict[str, list[str]]
    """The observations that make up each picture: one in colour, or depth and masks."""
    channel: str | None
    route: Route

    def __post_init__(self) -> None:
        # Beyond the last predicted action there is nothing to interpolate towards.
        if not 1 <= self.profile.execute <= (most := self.profile.horizon - (self.stride > 1)):
            raise InputError(f"execute must be from 1 to {most}, got {self.profile.execute}.")

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> Blueprint:
        return cls(**{**facts, "profile": Profile(**facts["profile"])})

    def facts(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def stride(self) -> int:
        """Steps of the task between the network's frames, and between its actions."""
        return max(1, round(self.rate / self.profile.rate))

    @property
    def sensed(self) -> str | None:
        """The channel, if the policy reads it when it acts."""
        return None if self.route in BLIND else self.channel

    def as_it_acts(self) -> Blueprint:
        """Without a channel that only training reads."""
        shapes = {k: shape for k, shape in self.shapes.items() if k != self.channel or self.sensed}
        return replace(self, shapes=shapes, channel=self.sensed)

    @property
    def frame_offsets(self) -> np.ndarray:
        return np.arange(1 - self.profile.frames, 1) * self.stride

    @property
    def picture_offsets(self) -> np.ndarray:
        return self.frame_offsets[-1:] if self.profile.encoder == "light" else self.frame_offsets

    @property
    def action_offsets(self) -> np.ndarray:
        return np.arange(self.profile.horizon) * self.stride

    @property
    def history_offsets(self) -> np.ndarray:
        """ACT hears every sample, as contact may last for only three of them."""
        return np.arange(1 - HISTORY, 1) * (1 if self.model == "act" else self.stride)

    def picture_shape(self, camera: str) -> tuple[int, int, int]:
        """Height, width and layers of what `picture` gives."""
        blank = {key: np.zeros((0, *self.shapes[key])) for key in self.cameras[camera]}
        return self.picture(camera, blank).shape[1:]

    def picture(self, camera: str, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        """A camera's observations (n, ...), shrunk and stacked: (n, height, width, layers)."""
        layers = [_layers_last(observations[key]) for key in self.cameras[camera]]
        count, height, width, _ = layers[0].shape
        factor = -(-max(height, width) // (self.profile.longest_side or max(height, width)))
        dtype = np.uint8 if is_colour(self.shapes[self.cameras[camera][0]]) else np.float16
        stacked = np.concatenate(layers, axis=-1)
        if factor == 1:
            return stacked.astype(dtype)
        height, width = height // factor, width // factor
        total = np.zeros((count, height, width, stacked.shape[-1]), np.float32)
        for row, column in np.ndindex(factor, factor):
            total += stacked[:, row::factor, column::factor][:, :height, :width]
        return (total / factor**2).astype(dtype)

    def require_fit(
        self, source: str, env: str, rate: float, names: Sequence[str], shapes: Mapping[str, Any]
    ) -> None:
        """Refuse a task or a dataset that does not give what the policy reads."""
        if env != self.env:
            raise InputError(f"The policy is for {self.env}, and {source} is {env}.")
        if rate != self.rate:
            raise InputError(
                f"The policy learnt at {self.rate:g} Hz and {source} is at {rate:g} Hz, so it "
                f"would move at another speed. Train it on recordings made at {rate:g} Hz."
            )
        for key in self.as_it_acts().shapes:
            given = list(shapes[key]) if key in shapes else "missing"
            if given != self.shapes[key]:
                raise InputError(
                    f"The policy reads {key} of shape {self.shapes[key]}, which in {source} is "
                    f"{given}. Use the settings with which its demonstrations were recorded."
                )
        # Imported datasets may have the arm's name in front, as in follower_elbow_flex.
        alike = len(names) == len(self.names) and all(
            map(str.endswith, self.names, names, strict=False)
        )
        if not alike and unnamed(len(names)) not in (self.names, list(names)):
            raise InputError(
                f"The policy moves {', '.join(self.names)}, and {source} has {', '.join(names)}. "
                "Train it on recordings with these joints, in this order."
            )


def unnamed(joints: int) -> list[str]:
    """What stands for the names of joints that have none, as in some imported datasets."""
    return [str(joint) for joint in range(joints)]


def is_colour(shape: list[int]) -> bool:
    return len(shape) == 3 and shape[-1] == 3


def find_cameras(shapes: Mapping[str, list[int]]) -> dict[str, list[str]]:
    """Each colour picture is a camera, and so are the depth and masks of one size."""
    cameras: dict[str, list[str]] = {}
    for key, shape in sorted(shapes.items()):
        if is_colour(shape):
            cameras[key] = [key]
        elif len(shape) > 1:
            cameras.setdefault(f"depth {shape[-1]}x{shape[-2]}", []).append(key)
    return cameras


def _layers_last(pictures: np.ndarray) -> np.ndarray:
    if pictures.ndim == 3:
        return np.nan_to_num(pictures[..., None], posinf=0.0, neginf=0.0)  # 0 is no reading.
    return pictures if is_colour(list(pictures.shape[1:])) else np.moveaxis(pictures, 1, -1)
