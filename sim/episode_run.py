"""What the commands that play a policy share: their settings, and the run with its report."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from assets.errors import require_at_least
from sim.device import DeviceName, start_device
from sim.scene_config import USER_START_CACHE, SceneConfig

if TYPE_CHECKING:
    from sim.episode_plan import EpisodePlan
    from sim.experts import Policy
    from sim.task.pick_up import Detector

_MAY_DIFFER = (
    "device",
    "threads",
    "batch",
    "animations",
    "start_cache",
    "garment_dir",
    "hanger",
    "ray",
)
"""Users' meshes are identified by their content, so their folder may move."""


@dataclass(frozen=True, kw_only=True)
class EpisodeRunConfig(SceneConfig):
    env: Literal["HangerInsert-v0"] = "HangerInsert-v0"
    """Or HangerInsertControl-v0, HangerInsertAir-v0 or PegInsert-v0, which have their own flags:
    give one together with --help."""
    out: Path
    """The run folder."""
    seed: int = 0
    """Decides the start states, materials and actions. The garments stay the same."""
    save_meshes: bool = False
    """Also write each episode's rest garment, final garment and hanger as OBJ files."""
    animations: int = 3
    """How many successes, and how many failures, the report shows."""
    start_cache: Path | None = USER_START_CACHE
    """A folder that keeps up to 1 GiB of settled start states, or None."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""
    batch: int | None = None
    """Episodes simulated at once. Default: what suits the device."""
    ray: str | None = None
    """Play the episodes on a Ray cluster: local, auto or HOST:PORT. It gets a worker for each GPU,
    or for every --threads cores."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(self, seed=0, animations=0, batch=1)


def run_episodes(
    config: EpisodeRunConfig,
    plan: "EpisodePlan",
    policy: "Policy",
    *,
    count: int,
    subtitle: str,
    keypoints: "Detector | None" = None,
    identity: Mapping[str, Any] | None = None,
    may_differ: Collection[str] = (),
) -> dict[str, Any]:
    """Play those of the plan's first `count` episodes that `config.out` lacks, and summarise."""
    # Imported here, so that --help is quick.
    from sim.cluster import open_cluster
    from sim.collection import Collector, default_batch
    from sim.episode_gallery import film_examples, show_failures
    from sim.episode_report import read_outcomes, report_blocks, summarise, summarise_groups
    from sim.runs.folder import RunFolder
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
        collector = Collector(plan, batch, policy, keypoints, cluster)
        meshes = run.path / "meshes" if config.save_meshes else None

        started = time.perf_counter()
        made = collector.fill(store, range(count), meshes=meshes)
        speed: dict[str, Any] = {
            "episodes_per_second": made / (time.perf_counter() - started) or None,
            "cached_starts": None if cluster else collector.cell.cached_starts,
            "device": device,
        }
        if not made:
            speed = {key: run.read_summary().get(key, value) for key, value in speed.items()}

        outcomes = {key: values[:count] for key, values in read_outcomes(store).items()}
        summary = summarise(outcomes) | speed | summarise_groups(outcomes)
        run.write_summary(summary)
        galleries = film_examples(collector, outcomes, config.animations, run.path / "animations")
        galleries += show_failures(store, outcomes)
        blocks = report_blocks(outcomes, speed["episodes_per_second"], galleries)
        report = run.write_report("Hanger insertions", blocks, subtitle=subtitle)
    print(", ".join(f"{key} {summary[key]:.3f}" for key in ("s1", "success", "hung", "faults")))
    print(f"{summary['episodes']} episodes in {store.folder}")
    if config.animations and (run.path / "animations").exists():
        print(f"Animations: {run.path / 'animations'}")
    print(f"Report: {report}")
    return summary
