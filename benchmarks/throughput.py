"""Time each interface that users call, by batch and mesh size."""

import io
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from assets.errors import InputError
from benchmarks import timings
from sim import SCENES
from sim.device import DeviceName, start_device
from sim.runs.command import run_command
from sim.runs.folder import RunFolder
from sim.runs.report import Block, Gallery, Picture, Table, format_cell
from sim.task.atomic import write_atomically

type Case = tuple[str, str, dict[str, Any]]

_BY_BATCH, _BY_MESH = "Solver and sensors by batch", "Solver and sensors by mesh, one thread"


@dataclass(frozen=True, kw_only=True)
class ThroughputConfig:
    """Time the command, envs, solver, sensors, loader and policy. Repeat it to resume."""

    out: Path = Path("runs/throughput")
    """The run folder."""
    seed: int = 0
    device: DeviceName = "auto"
    batches: tuple[int, ...] | None = None
    """For the solver and the sensors. Default: 1 to 256 on a CPU, and to 4,096 on a GPU."""
    episode_batch: int | None = None
    """For whole episodes through the vector env and the command. Default: 24, or 512 on a GPU."""
    edge_lengths: tuple[float, ...] = (0.044, 0.02, 0.01, 0.007)
    """[m]; these give about 500 to 20,000 vertices."""

    def __post_init__(self) -> None:
        if min(self.batches or (1,)) < 1 or (self.episode_batch or 2) < 2 or self.seed < 0:
            raise InputError(
                "Give batches of 1 or more, an episode_batch from 2, and a seed from 0."
            )


def _cases(config: ThroughputConfig, on_cpu: bool) -> list[Case]:
    """Each case's table, its function in `timings`, and that function's arguments."""
    batches = config.batches or ((1, 4, 16, 64, 256) if on_cpu else (1, 16, 256, 1024, 4096))
    episodes = config.episode_batch or (24 if on_cpu else 512)
    default = {"edge_length": 0.02, "threads": None}
    cases: list[Case] = [("First step", "time_first_step", {})]
    cases += [(_BY_BATCH, "time_parts", {**default, "batch": batch}) for batch in batches]
    cases += [
        (_BY_MESH, "time_parts", {"edge_length": edge, "threads": 1, "batch": 1})
        for edge in config.edge_lengths
    ]
    if on_cpu:
        cases += [
            ("Solver by threads", "time_parts", {**default, "batch": 32, "threads": count})
            for count in (1, 2)
        ]
    cases += [
        ("Envs", "time_env", {"batch": 1, "threads": 1}),
        ("Envs", "time_env", {"batch": episodes, "threads": None}),
        *(("Policy, one thread", "time_policy", {"batch": batch}) for batch in (1, episodes)),
    ]
    cases.append(("Command and loader", "time_command", {"batch": episodes}))
    return cases + [
        ("Control envs", "time_control", {"task": task, "batch": batch, "threads": threads})
        for task in SCENES
        for batch, threads in ((1, 1), (8 if on_cpu else 256, None))
    ]


def _plot(tables: dict[str, list[dict[str, Any]]]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, title, key in zip(
        figure.subplots(1, 2), (_BY_BATCH, _BY_MESH), ("batch", "vertices"), strict=True
    ):
        rows = tables.get(title, [])
        for name in ("ray_tests", "observations", "simulated_seconds"):
            values = [row[f"{name}_per_second"] for row in rows]
            axes.loglog([row[key] for row in rows], values, "o-", label=name.replace("_", " "))
        axes.set(title=title, xlabel=key, ylabel="per second")
        axes.grid(alpha=0.3)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


def measure_throughput(config: ThroughputConfig) -> None:
    from assets.procedural.garments import make_garment

    for edge_length in config.edge_lengths:
        make_garment(0, edge_length=edge_length)  # Refuses a bad one before anything is timed.
    device = start_device(config.device)
    with RunFolder.open(config.out, config) as run:
        tables: dict[str, list[dict[str, Any]]] = {}
        for index, (title, function, arguments) in enumerate(_cases(config, device == "cpu")):
            path = run.path / f"case-{index}.json"
            if not path.exists():
                # A process of its own gives each case its thread count and its peak memory.
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    figures = pool.submit(
                        getattr(timings, function), device, config.seed, **arguments
                    ).result()
                with write_atomically(path) as file:
                    file.write(json.dumps(arguments | figures).encode())
            row = json.loads(path.read_text())
            tables.setdefault(title, []).append(row)
            cells = (f"{key} {format_cell(value)}" for key, value in row.items() if value)
            print(f"{title}:", ", ".join(cells))
        run.write_summary({"device": device, **tables})
        plot = _plot(tables)
        with write_atomically(run.path / "throughput.png") as file:
            file.write(plot)
        blocks: list[Block] = [Gallery("Scaling", [Picture(plot, f"On {device}")], wide=True)]
        for title, rows in tables.items():
            blocks.append(
                Table(
                    title,
                    [key.replace("_", " ") for key in rows[0]],
                    [list(row.values()) for row in rows],
                )
            )
        print("Report:", run.write_report("Throughput", blocks))


if __name__ == "__main__":
    run_command(ThroughputConfig, measure_throughput)
