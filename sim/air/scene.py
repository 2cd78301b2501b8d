"""The settings of `HangerInsertAir-v0`."""

from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, get_args

from assets.errors import InputError, require_choice
from sim.control.scenes import ControlScene
from sim.device import DeviceName, start_device
from sim.scene_config import Split
from sim.task.air_task import INSERTION_LIMIT, SMALL_IMAGES, EpisodeType, air_task
from sim.task.control import ControlPolicy, ControlTask
from sim.task.playing import Start

if TYPE_CHECKING:
    from sim.air.cell import AirCell

Variety = Literal["one", "many"]

_CHOICES = {"variety": Variety, "split": Split}
_DEMONSTRATIONS = ["II"] * 50 + ["I"] * 20 + ["II"] * 30 + ["I"] * 30 + ["II"] * 40 + ["III"] * 10
"""In this order, the first 50, 100 and 180 are the paper's three sets."""


@dataclass(frozen=True, kw_only=True)
class AirScene(ControlScene):
    """What is simulated."""

    type: EpisodeType | None = None
    """I starts at home and II after a missed first insertion. IV and III start likewise, and end
    with the first insertion. Default: I, but the paper's mix for demonstrations."""
    image_size: tuple[int, int] = SMALL_IMAGES
    """Height and width of both cameras' pictures [px]. The paper's are 720 500."""
    infrared: bool = True
    """Whether observations have the hanger's four sensors."""
    variety: Variety = "one"
    """One T-shirt and hanger, or many shirts, colours and hangers."""
    split: Split = "train"
    """Which of the many procedural shirts to use."""
    garment_dir: Path | None = None
    """A folder of your own garments (OBJ, PLY, STL, GLB), which are used instead."""
    hanger: Path | None = None
    """Your own hanger mesh, which is used instead."""
    edge_length: float = 0.03
    """Resolution of the shirts [m]."""
    patience: float = 60.0
    """After so long [s], an insertion that reaches no new states is given up."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            require_choice(name, getattr(self, name), get_args(choices))
        if self.type is not None:
            require_choice("type", self.type, get_args(EpisodeType))
        if len(self.image_size) != 2 or not all(8 <= side <= 2048 for side in self.image_size):
            raise InputError(
                f"image_size is a height and a width from 8 to 2048 px, got {self.image_size}."
            )
        if not 0.0 <= self.patience <= INSERTION_LIMIT:
            raise InputError(
                f"patience must be from 0 to {INSERTION_LIMIT:g} s, got {self.patience}."
            )

    @property
    def task(self) -> ControlTask:
        return air_task(image_size=self.image_size, infrared=self.infrared)

    def make_cell(self, num_envs: int | None, device: DeviceName, threads: int | None) -> AirCell:
        on_cpu = start_device(device, threads) == "cpu"
        from sim.air.cell import AirCell  # Its kernels are laid out for the started device.

        return AirCell(num_envs or (32 if on_cpu else 256), self)

    def make_expert(self, *, demonstrating: bool) -> ControlPolicy:
        from sim.air.expert import AirExpert

        return AirExpert(demonstrating=demonstrating)

    def for_testing(self) -> Self:
        return replace(self, split="test")

    def starts(self, seed: int, count: int, *, testing: bool) -> list[Start]:
        starts = super().starts(seed, count, testing=testing)
        if testing or self.type is not None:
            return starts
        mix = zip(starts, cycle(_DEMONSTRATIONS), strict=False)
        return [replace(start, options={"type": kind}) for start, kind in mix]

    def fingerprints(self) -> dict[str, str]:
        from sim.air.outfits import Outfits

        if self.garment_dir is None and self.hanger is None:
            return {}
        return Outfits(self).wardrobe.fingerprints()
