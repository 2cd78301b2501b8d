"""The benchmark's settings, its six policies and its four comparisons."""

from dataclasses import dataclass
from typing import Literal

from assets.errors import require_at_least
from benchmarks.studies.study import StudyConfig
from learning.imitation.config import ActConfig, DiffusionConfig, ImitationConfig, Route
from learning.trials.protocol import TrialProtocol
from sim.device import DeviceName
from sim.peg.scene import PegScene

ENV = "PegInsert-v0"


@dataclass(frozen=True)
class Variant:
    settings: type[ImitationConfig]
    route: Route | None = None
    """How it gets the current, if it does."""
    baseline: str | None = None
    """The policy without current that it is compared with."""


POLICIES = {
    "ACT-V": Variant(ActConfig),
    "ACT-M": Variant(ActConfig, "direct", "ACT-V"),
    "ACT-M-norm": Variant(ActConfig, "winsorised", "ACT-V"),
    "ACT-M-jointCNN": Variant(ActConfig, "temporal", "ACT-V"),
    "DP-V": Variant(DiffusionConfig),
    "DP-M": Variant(DiffusionConfig, "film", "DP-V"),
}
BASELINES = {name: variant.baseline for name, variant in POLICIES.items() if variant.baseline}


@dataclass(frozen=True, kw_only=True)
class MotorCurrentConfig(StudyConfig):
    """Compare policies with and without motor current in matched trials. Repeat it to resume."""

    demonstrations: int = 100
    """Successful ones, from which every policy learns."""
    blocks: int = 5
    """Of each comparison."""
    trials_per_block: int = 20
    """Of each policy."""
    clearance: Literal["tight", "loose"] = "tight"
    """tight is 0.35 mm without a chamfer, and loose is 1.40 mm with one."""
    profile: Literal["small", "paper"] = "small"
    """small learns on two cores. paper has the study's networks and pictures, and needs a GPU."""
    steps: int | None = None
    """Updates of each policy. Default: 3,000 for small, and the profile's for paper."""
    seed: int = 0
    """Decides the demonstrations, the training and the trials."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(self, demonstrations=1, blocks=1, trials_per_block=1, steps=1, seed=0)

    @property
    def scene(self) -> PegScene:
        if self.profile == "paper":
            return PegScene(clearance=self.clearance, wrist_size=(640, 480))
        return PegScene(clearance=self.clearance)

    @property
    def training_steps(self) -> int | None:
        return self.steps or (3000 if self.profile == "small" else None)

    @property
    def protocol(self) -> TrialProtocol:
        return TrialProtocol(blocks=self.blocks, trials_per_block=self.trials_per_block)
