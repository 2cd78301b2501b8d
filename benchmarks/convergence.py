"""Do the heuristic's results depend on the time step or the mesh, and does cloth pass through?"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assets.errors import InputError
from sim.device import DeviceName, start_device
from sim.runs.command import run_command
from sim.scene_config import USER_START_CACHE, SceneConfig
from sim.task.primitives import PrimitivesName

if TYPE_CHECKING:
    import numpy as np

    from sim.task.store import EpisodeStore

_COLUMNS = ("s1", "success", "hung", "fault", "crossed_itself", "crossed_hanger")


@dataclass(frozen=True, kw_only=True)
class ConvergenceConfig:
    """Run the same episodes as they are, at half the time step, and on a finer mesh."""

    out: Path = Path("runs/convergence")
    """The run folder."""
    seed: int = 0
    episodes: int = 300
    """For each of the three. Raising it later adds to the same run."""
    refinement: float = 2.0
    """How many times as many vertices the finer mesh has. 4 halves its edges."""
    primitives: PrimitivesName = "improved"
    """Ours, or RoboHanger's as published."""
    device: DeviceName = "auto"

    def __post_init__(self) -> None:
        if self.episodes < 1 or self.seed < 0 or not 1 < self.refinement <= 9:
            raise InputError(
                "Give at least one episode, a seed of 0 or more, and a refinement above 1, up to 9."
            )


def _run_variant(
    name: str, scene: SceneConfig, config: ConvergenceConfig, store: EpisodeStore
) -> None:
    """Add the missing episodes to `store`, with what the float64 checker finds in them."""
    import numpy as np

    from assets.crossings import count_crossings, count_segment_crossings
    from sim.experts import scripted_policy
    from sim.table.collection import Collector, Row, default_batch
    from sim.table.plan import EpisodePlan
    from sim.task.hanger_poses import capsule_axes
    from sim.wardrobe import Wardrobe

    batch = min(default_batch(scene.edge_length), config.episodes)
    plan = EpisodePlan(Wardrobe(scene), config.seed, repeats=config.episodes)
    collector = Collector(plan.wardrobe, batch)
    cell, crossed = collector.cell, np.zeros((batch, 2), bool)

    def check(envs: np.ndarray) -> None:
        for env, pose in zip(envs, cell.hanger_poses(envs), strict=True):
            surface = cell.simulator.positions(env), cell.setups[env].garment.faces
            axes = capsule_axes(cell.hanger(env), pose)
            if np.isfinite(surface[0]).all():
                crossed[env] |= [
                    count_crossings(*surface) > 0,
                    count_segment_crossings(*surface, axes) > 0,
                ]
            else:
                crossed[env] = True

    def add_crossings(rows: list[Row]) -> None:
        for row, (itself, hanger) in zip(rows, crossed, strict=False):
            del row["height"], row["masks"]
            row |= {"crossed_itself": itself, "crossed_hanger": hanger}
        crossed[:] = False

    cell.after_primitive = check
    heuristic = scripted_policy("heuristic")
    collector.fill(store, plan, heuristic, range(config.episodes), label=name, edit=add_crossings)


def measure_convergence(config: ConvergenceConfig) -> None:
    from sim.runs.folder import RunFolder
    from sim.runs.report import Table
    from sim.runs.statistics import Rate, paired_difference
    from sim.task.store import EpisodeStore, to_numpy

    default = SceneConfig(primitives=config.primitives, start_cache=USER_START_CACHE)
    scenes = {
        "default": default,
        "half_step": replace(default, time_step_scale=0.5),
        "finer_mesh": replace(default, edge_length=default.edge_length / config.refinement**0.5),
    }
    summary: dict[str, Any] = {"episodes": config.episodes, "device": start_device(config.device)}
    with RunFolder.open(config.out, config, may_differ=["device", "episodes"]) as run:
        rows, successes = [], {}
        for name, scene in scenes.items():
            store = EpisodeStore(run.path / name)
            _run_variant(name, scene, config, store)
            table = store.read(_COLUMNS)[: config.episodes]
            rates = {column: Rate.of(to_numpy(table[column])) for column in _COLUMNS}
            successes[name] = to_numpy(table["success"])
            change = paired_difference(successes[name], successes["default"])
            summary[name] = {column: rate.value for column, rate in rates.items()}
            summary[name] |= {
                "success_change": change.value,
                "success_change_interval": change.interval,
            }
            rows.append([name, *rates.values(), change])
            print(name, *(f"{column} {rate}" for column, rate in rates.items()), change, sep="\n  ")
        run.write_summary(summary)
        rates_table = Table(
            "The heuristic without mistakes", ("Setting", *_COLUMNS, "Change in success"), rows
        )
        print(
            "Report:", run.write_report("Convergence", [rates_table], subtitle="Simulated episodes")
        )


if __name__ == "__main__":
    run_command(ConvergenceConfig, measure_convergence)
