"""Columns of the episode store whose length differs from episode to episode."""

import io
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Frames:
    """One value for each step of an episode. The store keeps them as the bytes of an NPY file."""

    values: np.ndarray
    """(steps, ...)"""
    names: tuple[str, ...] = ()
    """Of a vector's entries, or of the values 0, 1, ... of a label such as `phase`."""

    @property
    def layout(self) -> str:
        """The dtype and shape of one step, in which all episodes of a store agree."""
        return f"{self.values.dtype}{list(self.values.shape[1:])} a step"

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.save(file, self.values, allow_pickle=False)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, names: tuple[str, ...] = ()) -> Frames:
        return cls(np.load(io.BytesIO(data), allow_pickle=False), names)
