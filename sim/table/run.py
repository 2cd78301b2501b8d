"""What the commands that play `HangerInsert-v0` share: their settings, and the run itself."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sim.device import start_device
from sim.runs.episodes import MAY_DIFFER, RunConfig
from sim.scene_config import USER_START_CACHE, SceneConfig

if TYPE_CHECKING:
    from sim.experts import Policy
    from sim.table.plan import EpisodePlan
    from sim.task.pick_up import Detector

_MAY_DIFFER = (*MAY_DIFFER, "start_cache", "garment_dir", "hanger")
"""Users' meshes are identified by their content, so their folder may move."""


@dataclass(frozen=True, kw_only=True)
class EpisodeRunConfig(RunConfig, SceneConfig):
    env: Literal["HangerInsert-v0"] = "HangerInsert-v0"
    """Or HangerInsertControl-v0, HangerInsertAir-v0 or PegInsert-v0, which have their own flags:
    give one together with --help."""
    save_meshes: bool = False
    """Also write each episode's rest garment, final garment and hanger as OBJ files."""
    start_cache: Path | None = USER_START_CACHE
    """A folder that keeps up to 1 GiB of settled start states, or None."""

    def __post_init__(self) -> None:
        SceneConfig.__post_init__(self)
        RunConfig.__post_init__(self)


def run_episodes(
    config: EpisodeRunConfig,
    plan: EpisodePlan,
    policy: Policy,
    *,
    count: int,
    subtitle: str,
    keypoints: Detector | None = None,
    identity: Mapping[str, Any] | None = None,
    may_differ: Collection[str] = (),
) -> dict[str, Any]:
    """Play those of the plan's first `count` episodes that `config.out` lacks, and summarise."""
    # Imported here, so that --help is quick.
    from sim.cluster import open_cluster
    from sim.runs.examples import film_examples
    from sim.runs.folder import RunFolder
    from sim.runs.outcomes import report_episodes, speed_of, summarise
    from sim.table.collection import Collector, default_batch
    from sim.table.report import read_outcomes, summarise_groups, table_blocks
    from sim.task.store import EpisodeStore

    device = start_device(config.device, config.threads)
    identity = {**plan.wardrobe.fingerprints(), **(identity or {})}
    may_differ = (*_MAY_DIFFER, *may_differ)
    with (
        open_cluster(config.ray, device, config.threads) as cluster,
        RunFolder.open(config.out, config, may_differ=may_differ, identity=identity) as run,
    ):
        store = EpisodeStore(run.path / "episodes")
        batch = min(config.batch or default_batch(config.edge_length), count)
        collector = Collector(plan.wardrobe, batch, keypoints, cluster)
        meshes = run.path / "meshes" if config.save_meshes else None

        started = time.perf_counter()
        made = collector.fill(store, plan, policy, range(count), meshes=meshes)
        seconds, cached = time.perf_counter() - started, collector.cell.cached_starts
        speed = speed_of(
            run, made, seconds, cached_starts=None if cluster else cached, device=device
        )

        outcomes = {key: values[:count] for key, values in read_outcomes(store).items()}
        summary = summarise(outcomes) | speed | summarise_groups(outcomes)
        run.write_summary(summary)
        film, folder = partial(collector.film, plan, policy), run.path / "animations"
        examples = film_examples(film, outcomes, collector.cell.version, config.animations, folder)
        blocks = table_blocks(store, outcomes, examples)
        report_episodes(run, "Hanger insertions", outcomes, summary, blocks, subtitle=subtitle)
    return summary
