"""The settings that the envs and `sim.generate` share."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from assets.errors import InputError, require_choice
from assets.fabric import Fabric
from sim.task.episodes import Rules
from sim.task.pick_up import Detector
from sim.task.primitives import PrimitivesName

Split = Literal["all", "train", "test"]
Start = Literal["paper", "wide"]
Arms = Literal["none", "ur5e"]

USER_START_CACHE = (
    Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "clotheshorse" / "starts"
)

_CHOICES = {
    "split": Split,
    "hanger_split": Split,
    "start": Start,
    "primitives": PrimitivesName,
    "arms": Arms,
}
_LIMITS = {"garments": (1, 1e6), "retries": (0, 10), "time_step_scale": (0.01, 1.0)}


@dataclass(frozen=True, kw_only=True)
class SceneConfig:
    """What is simulated."""

    garments: int = 144
    """How many procedural garments there are. Every sixth belongs to the test split."""
    split: Split = "train"
    """Which of them to use."""
    garment_dir: Path | None = None
    """A folder of your own garments (OBJ, PLY, STL, GLB), all of which are used instead."""
    start: Start = "paper"
    """RoboHanger's, or wide: wrinkled, up to 10 cm and 30 degrees off, and with all hangers."""
    hanger_split: Split | None = None
    """Which procedural hangers to use; the stepped and the rough ones are the test split.
    Default: train, or all for a wide start."""
    hanger_kind: str | None = None
    """Use only the procedural hangers of one kind, whatever their split: straight or stepped,
    crossbar or open, and smooth or rough, as in straight-crossbar-rough."""
    hanger: Path | None = None
    """Your own hanger mesh, which is used instead."""
    primitives: PrimitivesName = "improved"
    """Ours, or RoboHanger's as published."""
    arms: Arms = "none"
    """What carries the primitives out: free hands, or two UR5e arms with their limits."""
    retries: int = 0
    """How often in an episode a primitive is tried again when its tip is still in view."""
    density: float | None = None
    """The fabric's mass per area [kg/m^2]. By default each episode draws it, and the next two."""
    stretch_stiffness: float | None = None
    """The fabric's tension per unit strain [N/m]."""
    bending_stiffness: float | None = None
    """The fabric's flexural rigidity [N m]."""
    edge_length: float = 0.02
    """Resolution of the garments [m]."""
    time_step_scale: float = 1.0
    """Shortens the solver's time steps, to check that a result does not depend on them."""
    start_cache: Path | None = None
    """A folder that keeps settled start states, so that a seed is settled only once."""

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} must be from {low:g} to {high:g}; got {value}.")
        self.fabric(Fabric())  # Refuses a value that no fabric has.
        for name in ("garment_dir", "hanger", "start_cache"):
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path).expanduser())
        if self.hanger_split is None:
            object.__setattr__(self, "hanger_split", "all" if self.start == "wide" else "train")
        for name, choices in _CHOICES.items():
            require_choice(name, getattr(self, name), get_args(choices))

    def rules(self, keypoints: Detector | None = None) -> Rules:
        """On RoboHanger's start its own primitives do not look for the collar, as published."""
        as_published = self.primitives == self.start == "paper"
        return Rules(
            primitives=self.primitives,
            follow_collar=not as_published,
            retries=self.retries,
            keypoints=keypoints,
        )

    def fabric(self, drawn: Fabric) -> Fabric:
        """`drawn`, with the values that are set here."""
        values = {name: getattr(self, name) for name in vars(drawn)}
        return replace(
            drawn, **{name: float(value) for name, value in values.items() if value is not None}
        )
