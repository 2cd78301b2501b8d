"""What the commands that play a control task share: their settings, and the run itself."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tyro

from assets.errors import require_at_least
from sim.control.scenes import ControlScene
from sim.device import DeviceName
from sim.runs.progress import show_progress
from sim.task.control import ControlPolicy, JointWorkcell
from sim.task.playing import Start, play

if TYPE_CHECKING:
    from sim.task.store import EpisodeStore

_MAY_DIFFER = (
    *("episodes", "device", "threads", "batch", "animations"),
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
) -> int:
    """Play those of `starts` that the store lacks into it, and count them."""
    finished = store.finished_episodes()
    missing = [start for start in starts if start.episode not in finished]
    if missing:
        with show_progress(label, len(starts), done=len(starts) - len(missing)) as advance:
            played = play(cell, policy, missing, record=record, time_limit=time_limit)
            for rows in batched(played, _EPISODES_PER_SHARD):
                store.append(rows)
                advance(len(rows))
    return len(missing)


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
    starts = scene.starts(config.seed, config.episodes, testing=testing)
    identity = {**scene.fingerprints(), **(identity or {})}
    may_differ = (*_MAY_DIFFER, *may_differ)
    with RunFolder.open(config.out, config, may_differ=may_differ, identity=identity) as run:
        store, started = EpisodeStore(run.path / "episodes"), time.perf_counter()
        made = fill(store, cell, policy, starts, record=record)
        speed = {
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
