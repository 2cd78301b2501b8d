"""The settings of the dataset commands. None of them changes the dataset that it reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro

from assets.errors import InputError, require_at_least


@dataclass(frozen=True, kw_only=True)
class _Command:
    out: Path
    """The run folder."""
    seed: int = 0
    """Has no effect, as nothing is drawn at random."""


@dataclass(frozen=True, kw_only=True)
class _OfOneDataset(_Command):
    dataset: tyro.conf.Positional[str]
    """A run folder, its episodes folder, or a URI of either."""


@dataclass(frozen=True, kw_only=True)
class NewStoreConfig(_Command):
    store: str | None = None
    """An empty folder or URI for the new episodes. Default: episodes in the run folder."""


@dataclass(frozen=True, kw_only=True)
class InspectConfig(_OfOneDataset):
    """Describe a dataset's columns and outcomes, and show one episode."""

    out: Path = Path("runs/inspect")
    """The run folder. A later inspection replaces its results."""
    episode: int | None = None
    """The one to show. Default: the first that was stored."""
    verify: bool = False
    """Read everything, to check the checksums and find values that are not finite."""


@dataclass(frozen=True, kw_only=True)
class MergeConfig(NewStoreConfig):
    """Join datasets of one task into a new one, numbering the episodes anew."""

    datasets: tyro.conf.Positional[tuple[str, ...]]
    """Run folders, their episodes folders, or URIs of either."""
    drop: tuple[str, ...] = ()
    """Columns to leave out, such as those that only some of the datasets have."""

    def __post_init__(self) -> None:
        if len(self.datasets) < 2:
            raise InputError("Give two or more datasets to merge.")


@dataclass(frozen=True, kw_only=True)
class FilterConfig(NewStoreConfig, _OfOneDataset):
    """Copy the episodes that meet some conditions to a new dataset."""

    where: tuple[str, ...] = ()
    """All must hold: success, fault=false, 'steps<300', 'split!=test'."""
    drop: tuple[str, ...] = ()
    """Columns to leave out."""


@dataclass(frozen=True, kw_only=True)
class DeleteConfig(NewStoreConfig, _OfOneDataset):
    """Copy all but some episodes to a new dataset. The old one stays as it is."""

    episodes: tuple[str, ...]
    """Their numbers, such as 3 7 10-19."""


@dataclass(frozen=True, kw_only=True)
class ExportConfig(_OfOneDataset):
    """Write a dataset as a LeRobotDataset v3, whose root is the run folder."""

    video: bool = False
    """Keep colour as lossy video, which is smaller. Depth and masks stay exact."""
    task: str | None = None
    """The instruction that LeRobot gives with each frame. Default: the env's id."""


@dataclass(frozen=True, kw_only=True)
class ImportConfig(NewStoreConfig):
    """Read a LeRobotDataset v3: an export of ours, or one that LeRobot recorded."""

    dataset: tyro.conf.Positional[Path]
    """Its root, the folder with meta/info.json."""
    units: Literal["degrees", "unchanged"] | None = None
    """With degrees, joints become radians, and so does an SO-101's gripper of 0 to 100. LeRobot
    does not store its units, so an SO-101's dataset needs this."""
    zero_offsets: tuple[float, float, float, float, float] | None = None
    """Those of the SO-101's cell file [deg], which LeRobot's angles lack. They are added to its
    five joints before the gripper. Needs --units degrees."""
    channels: tuple[str, ...] = ()
    """Parts of observation.state that are channels of their own, such as current=6:12. Default:
    by the entries' names, so that elbow_flex.current goes to current."""
    env: str | None = None
    """The task that it shows, such as PegInsert-v0, where policies trained on it may then run."""
    shrink: int = 1
    """Divide the sides of the pictures by this."""

    def __post_init__(self) -> None:
        require_at_least(self, shrink=1)
        if self.zero_offsets and self.units != "degrees":
            raise InputError("--zero-offsets needs --units degrees.")
        if not all(abs(offset) <= 360 for offset in self.zero_offsets or ()):
            raise InputError(f"zero_offsets must be within 360 degrees, got {self.zero_offsets}.")
