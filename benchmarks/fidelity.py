"""Compare the solver with closed forms and textile tests."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from assets.fabric import DENIM, LIGHT_JERSEY, Fabric
from sim.device import DeviceName, start_device
from sim.runs.command import run_command
from sim.runs.folder import RunFolder
from sim.runs.report import Headline, Table

if TYPE_CHECKING:
    from benchmarks.textile_tests import Comparison


@dataclass(frozen=True, kw_only=True)
class FidelityConfig:
    """Compare the solver with closed forms and textile tests."""

    out: Path = Path("runs/fidelity")
    """The run folder."""
    seed: int = 0
    """Shapes the garment that is dropped."""
    device: DeviceName = "auto"


def _comparisons(seed: int) -> Iterator[tuple[str, str, Comparison]]:
    from assets.procedural.garments import make_garment
    from benchmarks import textile_tests as tests

    garment = make_garment(1, seed=seed)
    for name, fabric in (("jersey", LIGHT_JERSEY), ("default", Fabric()), ("denim", DENIM)):
        yield "Free fall [m]", name, tests.free_fall(garment.vertices, garment.faces, fabric)
        for edge in (0.02, 0.01):
            case = f"{name}, {edge * 100:g} cm edges"
            yield "Hanging strip [m]", case, tests.hanging_strip(fabric, edge)
            for strain in (0.01, 0.05, 0.2):
                yield "Tension [N/m]", f"{case}, {strain:.0%}", tests.tension(fabric, edge, strain)
        for rows in (8, 16):
            yield "Bending length [m]", f"{name}, {rows} rows", tests.bending_length(fabric, rows)
    for surface, degrees in itertools.product(("the table", "cloth"), (28, 40)):
        slid = tests.slide(0.4, math.radians(degrees), on_cloth=surface == "cloth")
        yield f"Sliding on {surface} [m]", f"0.4, {degrees} deg", slid
    for friction in (0.3, 0.5, 0.9):
        yield "Friction angle on the table [deg]", f"{friction}", tests.friction_angle(friction)
        yield "Friction angle on cloth [deg]", f"{friction}", tests.friction_angle(friction, True)
        for edge in (0.02, 0.01):
            yield (
                "Capstan [N]",
                f"{friction}, {edge * 100:g} cm edges",
                tests.capstan(friction, edge),
            )


def measure_fidelity(config: FidelityConfig) -> None:
    device = start_device(config.device)
    with RunFolder.open(config.out, config, may_differ=["device"]) as run:
        rows = []
        for test, case, result in _comparisons(config.seed):
            rows.append({"test": test, "case": case, **result._asdict(), "error": result.error})
            print(f"{test}, {case}: {result.measured:.4g} ({result.error:+.1%})")
        worst = max(abs(row["error"]) for row in rows)
        run.write_summary({"device": device, "worst_error": worst, "tests": rows})
        cells = [[*list(row.values())[:-1], f"{row['error']:+.1%}"] for row in rows]
        table = Table("Tests", ("Test", "Case", "Simulated", "Theory", "Error"), cells)
        print(
            "Report:",
            run.write_report("Fidelity", [Headline({"worst error": f"{worst:.1%}"}), table]),
        )


if __name__ == "__main__":
    run_command(FidelityConfig, measure_fidelity)
