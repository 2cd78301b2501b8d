"""The study's settings, and the policies that it compares."""

from dataclasses import dataclass
from typing import Literal

from assets.errors import require_at_least, require_choice
from benchmarks.studies.study import StudyConfig
from learning.imitation.config import Route
from sim.air.scene import Variety
from sim.device import DeviceName


@dataclass(frozen=True, kw_only=True)
class InstrumentationConfig(StudyConfig):
    """Train and compare the policies of the instrumented-hanger study. Repeat it to resume."""

    policies: tuple[str, ...] = ()
    """Which to train and test, such as vision-180 instrumented-180. Default: all twelve."""
    episodes: int = 100
    """Test starts, which the policies share. Raising it later adds to the same run."""
    enhancement_starts: int = 50
    """Other starts, on which the enhanced set is collected."""
    probe_starts: int = 30
    """Missed insertions, after which a sensor is covered."""
    patience: float = 15.0
    """After so long [s], an insertion that reaches no new states is given up. The paper has 60."""
    profile: Literal["small", "paper"] = "small"
    """small learns on two cores. paper has 720x500 pictures and ResNet18, and needs a GPU."""
    steps: int = 2000
    """Updates of each policy's weights. The paper has 100000."""
    seed: int = 0
    """Decides the demonstrations, the starts and the training."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(self, episodes=1, enhancement_starts=1, probe_starts=1, steps=1, seed=0)
        for name in self.policies:
            require_choice("policy", name, tuple(RECIPES))


@dataclass(frozen=True)
class Recipe:
    """How a policy is trained."""

    demonstrations: int
    route: Route | None = None
    """How it uses the infrared sensors, if at all."""
    enhanced: bool = False
    variety: Variety = "one"


SIZES = (50, 100, 180)
TEACHER, BASELINE, STUDENT = "instrumented-180", "vision-180", "vision-enhanced"
RECIPES = {
    **{f"vision-{size}": Recipe(size) for size in SIZES},
    **{f"instrumented-{size}": Recipe(size, "direct") for size in SIZES},
    STUDENT: Recipe(180, enhanced=True),
    "soft-sensor": Recipe(180, "soft-sensor"),
    "pretrained": Recipe(180, "pretrained"),
    "auxiliary": Recipe(180, "auxiliary"),
    "vision-many": Recipe(180, variety="many"),
    "instrumented-many": Recipe(180, "direct", variety="many"),
}
EXPERTS: dict[str, tuple[Variety, str]] = {
    "expert": ("one", "I"),
    "expert-type-II": ("one", "II"),
    "expert-many": ("many", "I"),
}
"""The shirts and the type of episode on which the scripted expert is measured."""
PROBED = ("instrumented-50", TEACHER)
COVERS = {"nothing": (), "outer": ("first_outer",), "both": ("first_inner", "first_outer")}
"""Which sensors of the first leg the probe covers."""
