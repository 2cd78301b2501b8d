"""What the commands that play a control task share: their settings, and the run itself."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tyro

from assets.errors import require_at_least
from sim.cluster import RemoteCells, open_cluster
from sim.control.scenes import ControlScene
from sim.device import DeviceName
from sim.filling import fill_store
from sim.task.control import ControlPolicy, JointWorkcell, require_fit
from sim.task.playing import Row, Start, play

if TYPE_CHECKING:
    from sim.task.store import EpisodeStore

_MAY_DIFFER = (
    *("episodes", "device", "threads", "batch", "ray", "animations"),
    *("scene.start_cache", "scene.garment_dir", "scene.hanger"),
)
_EPISODES_PER_SHARD = 8


@dataclass(frozen=True, kw_only=True)
class ControlRunConfig[Scene: ControlScene]:
    env: str
    """The task."""
    scene: tyro.conf.OmitArgPrefixes[Scene]
    out: Path
    """The run folder."""
    episodes: int = 100
    """How many. Raising it later adds to the same run."""
    seed: int = 0
    """Decides the start states and the policy's random choices."""
    animations: int = 2
    """How many successes, and how many failures, the report shows."""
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
        require_at_least(self, episodes=1, seed=0, animations=0, batch=1)


def fill(
    store: "EpisodeStore",
    cell: JointWorkcell,
    policy: ControlPolicy,
    starts: Sequence[Start],
    *,
    record: bool = False,
    label: str = "episodes",
    time_limit: float | None = None,
    remote: RemoteCells[JointWorkcell] | None = None,
) -> int:
    """Play those of `starts` that the store lacks into it, in any `remote` cells; count them."""
    numbered = {start.episode: start for start in starts}

    def play_in(cell: JointWorkcell, some: Sequence[Start]) -> Iterator[Row]:
        return play(cell, policy, some, record=record, time_limit=time_limit)

    def shards(missing: list[int]) -> Iterator[Sequence[Row]]:
        some = [numbered[episode] for episode in missing]
        if remote is None:
            return batched(play_in(cell, some), _EPISODES_PER_SHARD)
        return remote.play(play_in, some)

    return fill_store(store, list(numbered), shards, label)


def run_control(
    config: ControlRunConfig,
    policy: ControlPolicy,
    *,
    testing: bool,
    record: bool,
    subtitle: str,
    identity: Mapping[str, Any] | None = None,
    may_differ: Collection[str] = (),
) -> dict[str, Any]:
    """Play the episodes that `config.out` lacks, and summarise."""
    # Imported here, so that --help is quick.
    from sim.control.report import film_examples, report_blocks, summarise
    from sim.runs.folder import RunFolder
    from sim.task.store import EpisodeStore

    scene: ControlScene = config.scene
    batch = config.batch and min(config.batch, config.episodes)
    cell = scene.make_cell(batch, config.device, config.threads)
    require_fit(policy, cell.task)
    starts = scene.starts(config.seed, config.episodes, testing=testing)
    identity = {**scene.fingerprints(), **(identity or {})}
    may_differ = (*_MAY_DIFFER, *may_differ)
    with (
        open_cluster(config.ray, scene.device_name(), config.threads) as cluster,
        RunFolder.open(config.out, config, may_differ=may_differ, identity=identity) as run,
    ):
        remote = None
        if cluster is not None:
            # A copy of the scene has none of what this one has cached.
            make = partial(replace(scene).make_cell, cell.num_envs, cluster.device, cluster.threads)
            remote = cluster.host(make, cell.num_envs)
        store, started = EpisodeStore(run.path / "episodes"), time.perf_counter()
        made = fill(store, cell, policy, starts, record=record, remote=remote)
        speed: dict[str, Any] = {
            "episodes_per_second": made / (time.perf_counter() - started) or None,
            "device": scene.device_name(),
        }
        if not made:
            speed = {key: run.read_summary().get(key, value) for key, value in speed.items()}
        outcomes = {key: values[: len(starts)] for key, values in store.scalars().items()}
        summary = summarise(outcomes) | speed
        run.write_summary(summary)
        folder = run.path / "animations"
        galleries = film_examples(cell, policy, starts, outcomes, config.animations, folder)
        blocks = report_blocks(outcomes, summary["episodes_per_second"], galleries)
        report = run.write_report(config.env, blocks, subtitle=subtitle)
    print(", ".join(f"{key} {summary[key]:.3f}" for key in summary["intervals"]))
    print(f"{summary['episodes']} episodes in {store.folder}\nReport: {report}")
    return summary
