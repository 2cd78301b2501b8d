"""Time our solver and its peers on one scene, per CPU second, and check what each made of it."""

import hashlib
import sys
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from assets.errors import InputError
from sim.device import start_device
from sim.runs.command import run_command

OURS = "clotheshorse"
_MODULES = {OURS: "own_solver", "mujoco": "peers.mujoco_flex", "newton": "peers.newton_vbd"}


@dataclass(frozen=True, kw_only=True)
class ClothSpeedConfig:
    """Time our solver and its peers on one CPU core: a shirt settles, is lifted and is dragged."""

    out: Path = Path("runs/cloth_speed")
    """The run folder."""
    seed: int = 0
    """Shapes the procedural shirt."""
    mesh: Path | None = None
    """A garment file to use instead."""
    peers: tuple[Literal["mujoco", "newton"], ...] = ("mujoco", "newton")
    """They need the benchmarks extra. Newton takes about two minutes, and runs once."""
    repeats: int = 3
    """Runs of the other solvers, of which the median counts."""

    def __post_init__(self) -> None:
        if self.repeats < 1 or not self.peers or self.seed < 0:
            raise InputError("Give at least one repeat and one peer, and a seed of 0 or more.")


def measure_speed(config: ClothSpeedConfig) -> dict[str, Any]:
    import numpy as np

    from assets.extras import import_extra
    from assets.importing.garments import load_garment
    from assets.procedural.garments import make_garment
    from benchmarks.drag_scene import DragScene
    from sim.runs.folder import RunFolder
    from sim.runs.report import Block, Headline, Table

    garment = (
        make_garment(0, seed=config.seed) if config.mesh is None else load_garment(config.mesh)
    )
    scene = DragScene(garment.vertices, garment.faces)
    for peer in config.peers:
        import_extra(peer, "benchmarks")
    shape = {"the mesh": hashlib.sha256(garment.vertices.tobytes()).hexdigest()}
    start_device("cpu", threads=1)
    with RunFolder.open(config.out, config, may_differ=["peers", "repeats"], identity=shape) as run:
        solvers: dict[str, dict[str, Any]] = {}
        for name in (OURS, *config.peers):
            print(f"Running {name} on {len(scene.vertices):,} vertices", file=sys.stderr)
            module = import_module(f"benchmarks.{_MODULES[name]}")
            runs = [module.run(scene) for _ in range(1 if name == "newton" else config.repeats)]
            metrics, speeds = scene.measure(runs[0]), [each.speed for each in runs]
            solvers[name] = {
                "speed": float(np.median(speeds)),
                "speeds": speeds,
                "correct": metrics.correct,
            }
            solvers[name] |= asdict(metrics)

        # A peer counts even if its result is off, which can only lower the ratio.
        best = max(config.peers, key=lambda peer: solvers[peer]["speed"])
        ratio = solvers[OURS]["speed"] / solvers[best]["speed"]
        summary = {"ratio_to_best_peer": ratio, "best_peer": best, **solvers[OURS]}
        summary |= {"device": "cpu", "vertices": len(scene.vertices), "solvers": solvers}
        run.write_summary(summary)
        keys = ("speed", "p99_stretch", "crossings", "drag", "correct")
        columns = (
            "Solver",
            "Simulated s per CPU s",
            "p99 stretch",
            "Crossings",
            "Drag [m]",
            "Correct",
        )
        rows = [[name, *(result[key] for key in keys)] for name, result in solvers.items()]
        blocks: list[Block] = [
            Headline({f"times as fast as {best}": ratio}),
            Table("Solvers", columns, rows),
        ]
        report = run.write_report("Cloth speed", blocks, subtitle=garment.name)
    for name, result in solvers.items():
        print(
            name, *(f"{key} {result[key]:.3g}" for key in keys if result[key] is not None), sep="  "
        )
    print(f"ratio_to_best_peer {ratio:.1f}\nReport: {report}")
    return summary


if __name__ == "__main__":
    run_command(ClothSpeedConfig, measure_speed)
