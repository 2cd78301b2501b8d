"""Simulate hanger insertions, and write a dataset and a report."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from assets.errors import InputError
from sim.device import DeviceName
from sim.runs.command import run_command
from sim.scene_config import SceneConfig, Split

_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
_MAY_DIFFER = ("device", "threads", "batch", "animations", "start_cache", "garment_dir", "hanger")
"""Users' meshes are identified by their content, so their folder may move."""


@dataclass(frozen=True, kw_only=True)
class GenerateConfig(SceneConfig):
    """Simulate hanger insertions, and write a dataset and a report. Repeat it to resume."""

    out: Path = Path("runs/generate")
    """The run folder."""
    seed: int = 0
    """Decides the start states, materials and actions. The garments stay the same."""
    split: Split = "all"
    """Which of the procedural garments to use."""
    episodes_per_garment: int = 1
    """Start states for each garment."""
    branches: int = 1
    """Episodes from each start state, each with its own actions."""
    policy: Literal["heuristic", "random"] = "heuristic"
    """The scripted expert, which reads the mesh, or uniformly random points."""
    mistakes: float = 0.25
    """How often the heuristic breaks a point's rule on purpose, so that the data has failures."""
    save_meshes: bool = False
    """Also write each episode's rest garment, final garment and hanger as OBJ files."""
    animations: int = 3
    """How many successes, and how many failures, the report shows."""
    start_cache: Path | None = _USER_CACHE / "clotheshorse" / "starts"
    """A folder that keeps up to 1 GiB of settled start states, or None."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""
    batch: int | None = None
    """Episodes simulated at once. Default: what suits the device. It changes no result."""

    def __post_init__(self) -> None:
        super().__post_init__()
        lowest = {"seed": 0, "episodes_per_garment": 1, "branches": 1, "animations": 0, "batch": 1}
        for name, low in lowest.items():
            if (value := getattr(self, name)) is not None and value < low:
                raise InputError(f"{name} must be at least {low}, got {value}.")
        if not 0.0 <= self.mistakes <= 1.0:
            raise InputError(f"mistakes is a probability from 0 to 1, got {self.mistakes}.")


def generate(config: GenerateConfig) -> dict[str, Any]:
    """Run the episodes that `config.out` lacks, and return the summary."""
    # Imported here, so that --help is quick.
    from sim.collection import Collector, EpisodePlan, default_batch
    from sim.device import start_device
    from sim.episode_report import film_examples, read_outcomes, report_blocks, summarise
    from sim.runs.folder import RunFolder
    from sim.runs.progress import show_progress
    from sim.task.store import EpisodeStore
    from sim.wardrobe import Wardrobe

    wardrobe = Wardrobe(config)
    plan = EpisodePlan(wardrobe, config.seed, config.episodes_per_garment, config.branches)
    device = start_device(config.device, config.threads)
    identity = wardrobe.fingerprints()
    with RunFolder.open(config.out, config, may_differ=_MAY_DIFFER, identity=identity) as run:
        store = EpisodeStore(run.path / "episodes")
        finished = store.finished_episodes()
        missing = [episode for episode in range(len(plan)) if episode not in finished]
        batch = min(config.batch or default_batch(config.edge_length), len(plan))
        collector = Collector(plan, batch, config.policy, config.mistakes)
        meshes = run.path / "meshes" if config.save_meshes else None

        started = time.perf_counter()
        with show_progress("episodes", len(plan), done=len(finished)) as advance:
            for first in range(0, len(missing), batch):
                rows = collector.collect(missing[first : first + batch], meshes)
                store.append(rows)
                advance(len(rows))
        speed: dict[str, Any] = {
            "episodes_per_second": len(missing) / (time.perf_counter() - started) or None,
            "cached_starts": collector.cell.cached_starts,
            "device": device,
        }
        if not missing and (run.path / "summary.json").exists():
            earlier = json.loads((run.path / "summary.json").read_text())
            speed = {key: earlier[key] for key in speed}

        outcomes = read_outcomes(store)
        summary = summarise(outcomes) | speed
        run.write_summary(summary)
        galleries = film_examples(collector, outcomes, config.animations, run.path / "animations")
        blocks = report_blocks(outcomes, speed["episodes_per_second"], galleries)
        subtitle = f"Simulated episodes of a scripted policy ({config.policy})"
        report = run.write_report("Hanger insertions", blocks, subtitle=subtitle)
    print(", ".join(f"{key} {summary[key]:.3f}" for key in ("s1", "success", "hung", "faults")))
    print(f"{summary['episodes']} episodes in {store.folder}\nReport: {report}")
    return summary


if __name__ == "__main__":
    run_command(GenerateConfig, generate)
