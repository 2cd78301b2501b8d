"""Score the real cell's perception against the simulator's own masks, depth and keypoints."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from assets.errors import require_at_least
from sim.device import DeviceName, start_device
from sim.runs.command import run_command
from sim.runs.folder import RunFolder
from sim.runs.progress import show_progress
from sim.runs.report import Block, Gallery, Picture, Table
from sim.runs.statistics import CONFIDENCE
from sim.task.atomic import write_atomically


@dataclass(frozen=True, kw_only=True)
class PerceptionBenchmarkConfig:
    """Score the real cell's perception against the simulator's own masks, depth and keypoints."""

    out: Path = Path("runs/perception")
    """The run folder."""
    seed: int = 0
    garments: int = 24
    """Test garments. Each is pictured as it lies, and again after press-and-lift."""
    boxes: Literal["detector", "true"] = "detector"
    """Grounding DINO's, or the simulator's with each side moved by up to 5 % of the box."""
    box_model: str | None = None
    """A name on the Hugging Face Hub or a folder, as are the next two. Default: as in a cell."""
    mask_model: str | None = None
    depth_model: str | None = None
    device: DeviceName = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        require_at_least(self, garments=1, seed=0)


def measure_perception(config: PerceptionBenchmarkConfig) -> None:
    device = start_device(config.device, config.threads)
    from benchmarks.perception_scores import Scorer

    with RunFolder.open(config.out, config, may_differ=["device", "threads", "garments"]) as run:
        files = [run.path / f"garment-{number:03d}.json" for number in range(config.garments)]
        missing = [number for number, file in enumerate(files) if not file.exists()]
        if missing:
            models = {name: value for name, value in vars(config).items() if "_model" in name}
            scorer = Scorer(models, true_boxes=config.boxes == "true")
        with show_progress("Garments", len(files), done=len(files) - len(missing)) as advance:
            for number in missing:
                scores, picture = scorer.score(number, config.seed)
                files[number].with_suffix(".webp").write_bytes(picture)
                with write_atomically(files[number]) as file:
                    file.write(json.dumps(scores).encode())
                advance(1)
        rows = [json.loads(file.read_bytes()) for file in files]
        names = dict.fromkeys(name for row in rows for name in row)
        figures = {name: _describe([row[name] for row in rows if name in row]) for name in names}
        run.write_summary({"device": device, "garments": len(rows), "scores": figures})
        cells = [[name, *figure.values()] for name, figure in figures.items()]
        for name, count, mean, low, high, *_ in cells:
            print(f"{name}: {mean:.3g} [{low:.3g}, {high:.3g}] in {count}")
        columns = ("Score", "Pictures", "Mean", "From", "To", "Lowest", "Highest")
        pictures = [Picture(file.with_suffix(".webp").read_bytes(), file.stem) for file in files]
        blocks: list[Block] = [
            Table("Scores", columns, cells),
            Gallery("Masks", pictures, wide=True),
        ]
        print("Report:", run.write_report("Perception", blocks, subtitle="On simulated pictures"))


def _describe(values: list[float]) -> dict[str, Any]:
    """The mean, with its bootstrap interval, and the extremes."""
    means = np.random.default_rng(0).choice(values, (10_000, len(values))).mean(axis=1)
    low, high = np.quantile(means, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    spread = {"low": low, "high": high, "lowest": min(values), "highest": max(values)}
    return {"pictures": len(values), "mean": np.mean(values), **spread}


if __name__ == "__main__":
    run_command(PerceptionBenchmarkConfig, measure_perception)
