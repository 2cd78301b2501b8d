"""What an episode hands to the viewer, and what the viewer asks of whoever knows networks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from sim.control.scenes import ControlScene
from sim.device import DeviceName
from sim.shapes import Shapes
from sim.task.control import ControlPolicy
from sim.task.frames import Frames
from sim.task.primitives import PrimitivesName


@dataclass(frozen=True, kw_only=True, eq=False)
class Marks:
    """What is drawn over the table while a primitive's points are chosen."""

    height: float
    """Of the plane that it is drawn in [m]."""
    boxes: np.ndarray
    """The corners (x, y) of both points' boxes [m], (2, 4, 2)."""
    points: np.ndarray
    """Those chosen so far [m], (k, 2)."""
    values: np.ndarray | None
    """The value map of the point that is being chosen."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Moment:
    shapes: Shapes = field(default_factory=dict)
    signals: Mapping[str, Frames] = field(default_factory=dict)
    """The present reading of each sensor, (1, entries)."""
    pictures: Mapping[str, np.ndarray] = field(default_factory=dict)
    """RGB, uint8 (H, W, 3)."""
    marks: Marks | None = None
    caption: str = ""


class Screen(Protocol):
    def begin(self, title: str, period: float) -> None:
        """An episode starts, whose moments are `period` [s] apart."""

    def show(self, moment: Moment) -> None: ...

    def click(self, height: float) -> np.ndarray:
        """Wait for the user to click, and return where on the plane at `height` [m], (2,)."""


type ValueMaps = Callable[[Mapping[str, np.ndarray], np.ndarray | None], np.ndarray]
"""For an observation of a batch of one: the map of the first point, or given that point [m] (2,),
of the second. It has values from 0 to 1 in the observation's pixels, and NaN outside the box."""


class Provider(Protocol):
    """A module that loads policies by name. It is found at run time, as `sim` has no networks."""

    def load_policy(
        self, name: str, primitives: PrimitivesName, device: DeviceName, threads: int | None
    ) -> tuple[Any, str, str]:
        """A `sim.experts.Policy`, its identity and its description."""

    def load_control_policy(
        self,
        name: str,
        scene: ControlScene,
        device: DeviceName,
        threads: int | None,
        execute: int | None = None,
    ) -> tuple[ControlPolicy, str, str]: ...

    def load_detector(self, name: str) -> tuple[Any, str]: ...

    def load_value_maps(
        self, name: str | None, policy: str, primitives: PrimitivesName
    ) -> ValueMaps | None:
        """Those called `name`; by default the `policy`'s own, or any that suit the primitives."""
