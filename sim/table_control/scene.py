"""The settings of `HangerInsertControl-v0`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import tyro

from assets.errors import InputError
from sim.control.scenes import ControlScene
from sim.device import DeviceName, start_device
from sim.scene_config import USER_START_CACHE, Arms, SceneConfig
from sim.task.control import ControlPolicy, JointWorkcell
from sim.task.playing import Start

if TYPE_CHECKING:
    from sim.wardrobe import Wardrobe

_TESTING_SEEDS = 2**32


@dataclass(frozen=True, kw_only=True)
class InsertControlScene(SceneConfig, ControlScene):
    """The scene of HangerInsert-v0. Its primitives are only those of the scripted expert."""

    arms: tyro.conf.Suppress[Arms] = "ur5e"
    retries: tyro.conf.Suppress[int] = 0
    end_early: bool = True
    """End an episode that has no tip in after 8 s, or whose hanger has lain for 4 s."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.arms != "ur5e" or self.retries:
            raise InputError(
                "HangerInsertControl-v0 always has the UR5e arms, and no primitives to retry: "
                "leave out arms and retries."
            )

    def make_cell(
        self, num_envs: int | None, device: DeviceName, threads: int | None
    ) -> JointWorkcell:
        start_device(device, threads)
        from sim.envs import make_workcell
        from sim.table.collection import default_batch
        from sim.table_control.cell import TableControlCell

        table = make_workcell(num_envs or default_batch(self.edge_length), self._wardrobe)
        return TableControlCell(table, end_early=self.end_early)

    def make_expert(self, *, demonstrating: bool) -> ControlPolicy:
        from sim.table_control.expert import TableExpert

        return TableExpert(demonstrating=demonstrating)

    def for_testing(self) -> Self:
        return replace(self, split="test", start_cache=USER_START_CACHE)

    def starts(self, seed: int, count: int, *, testing: bool) -> list[Start]:
        """Those of HangerInsert-v0, but others when testing on garments that are trained on."""
        from sim.table.plan import EpisodePlan

        if testing and (self.split != "test" or self.garment_dir is not None):
            seed += _TESTING_SEEDS
        plan = EpisodePlan(self._wardrobe, seed, repeats=-(-count // len(self._wardrobe)))
        return [
            Start(episode, plan.state_seed(episode), {"garment": plan.garment(episode)})
            for episode in range(count)
        ]

    def fingerprints(self) -> dict[str, str]:
        return self._wardrobe.fingerprints()

    @cached_property
    def _wardrobe(self) -> Wardrobe:
        from sim.wardrobe import Wardrobe

        return Wardrobe(self)
