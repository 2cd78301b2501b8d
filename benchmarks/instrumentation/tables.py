"""The study's tables, from its rows alone."""

from math import hypot
from pathlib import Path

import numpy as np

from benchmarks.instrumentation.config import (
    BASELINE,
    COVERS,
    EXPERTS,
    PROBED,
    RECIPES,
    SIZES,
    STUDENT,
    TEACHER,
)
from benchmarks.studies.rows import read_rows
from sim.runs.report import Table
from sim.runs.statistics import Difference, Rate, paired_difference, probability_better
from sim.task.air_task import FAILURES

type Columns = dict[str, np.ndarray]

PAPER = {
    "vision-50": Rate(2, 20),
    "vision-100": Rate(4, 20),
    "vision-180": Rate(19, 30),
    "instrumented-50": Rate(7, 20),
    "instrumented-100": Rate(7, 20),
    "instrumented-180": Rate(23, 30),
    STUDENT: Rate(30, 40),
}
"""The paper's results on hardware, from its Table I."""

_COMPARED = (
    *((f"instrumented-{size}", f"vision-{size}") for size in SIZES),
    *((name, BASELINE) for name in (STUDENT, "soft-sensor", "pretrained", "auxiliary")),
    ("instrumented-many", "vision-many"),
)


def tabulate(rows: Path) -> dict[str, Table]:
    tests = grouped(read_rows(rows / "tests.csv"), "policy")
    tables = {
        "experts": _experts(tests),
        "success": _success(tests, grouped(read_rows(rows / "trainings.csv"), "policy")),
        "comparisons": _comparisons(tests),
        "failures": _failures(tests),
    }
    if STUDENT in tests:
        tables["enhancement"] = _enhancement(grouped(read_rows(rows / "enhancement.csv"), "part"))
    if tests.keys() & PROBED:
        tables["probe"] = _probe(grouped(read_rows(rows / "probes.csv"), "policy"))
    if tests.keys() >= {TEACHER, BASELINE, "instrumented-many", "vision-many"}:
        tables["variety"] = _variety(tests)
    return tables


def grouped(columns: Columns, by: str) -> dict[str, Columns]:
    return {
        name: {key: values[columns[by] == name] for key, values in columns.items()}
        for name in dict.fromkeys(columns[by].tolist())
    }


def _experts(tests: dict[str, Columns]) -> Table:
    lines = [
        (variety, kind, len(tests[name]["success"]), Rate.of(tests[name]["success"]))
        for name, (variety, kind) in EXPERTS.items()
        if name in tests
    ]
    return Table("The scripted expert", ("Shirts and hangers", "Type", "Starts", "Success"), lines)


def _success(tests: dict[str, Columns], trainings: dict[str, Columns]) -> Table:
    lines = [
        (
            name,
            *(int(trainings[name][key][0]) for key in ("training_episodes", "training_frames")),
            Rate.of(tests[name]["success"]),
            Rate.of(tests[name]["empty_lift"]),
            PAPER.get(name),
        )
        for name in RECIPES
        if name in tests
    ]
    columns = ("Policy", "Episodes", "Frames", "Success", "Empty lifts", "The paper's success")
    return Table("Success on the shared starts", columns, lines)


def _comparisons(tests: dict[str, Columns]) -> Table:
    def chance(first: Rate, second: Rate) -> str:
        return f"{100 * probability_better(first, second):.1f}"

    lines = []
    for names in filter(set(tests).issuperset, _COMPARED):
        first, second = (tests[name]["success"] for name in names)
        ours = chance(Rate.of(first), Rate.of(second))
        theirs = chance(*(PAPER[name] for name in names)) if names[0] in PAPER else None
        lines.append((*names, paired_difference(first, second), ours, theirs))
    columns = ("Policy", "Against", "Difference", "P(better)", "From the paper's counts")
    return Table("Bayesian comparisons", columns, lines)


def _failures(tests: dict[str, Columns]) -> Table:
    lines = [
        (name, *(int((tests[name]["failure"] == mode).sum()) for mode in FAILURES))
        for name in RECIPES
        if name in tests
    ]
    modes = (mode.replace(" insertion", "").capitalize() for mode in FAILURES)
    return Table("Failure modes", ("Policy", *modes), lines)


def _enhancement(parts: dict[str, Columns]) -> Table:
    titles = {
        "rollouts": f"{TEACHER}, Type I",
        "baseline": f"{BASELINE} on the same starts",
        "targeted": f"{TEACHER}, Type IV where {BASELINE} failed",
    }
    lines = []
    for part, title in titles.items():
        rate = Rate.of(parts[part]["success"]) if part in parts else Rate(0, 0)
        lines.append((title, rate.trials, rate.successes, rate.successes * (part != "baseline")))
    return Table("The enhanced set", ("Rollouts", "Played", "Succeeded", "Added"), lines)


def _probe(probes: dict[str, Columns]) -> Table:
    lines = []
    for name, probe in probes.items():
        covers = grouped(probe, "cover")
        lines.append((name, *(Rate.of(covers[cover]["empty_lift"]) for cover in COVERS)))
    columns = ("Policy", *(f"{cover.capitalize()} covered" for cover in COVERS))
    return Table("Lifts with the first leg outside the shirt, after a miss", columns, lines)


def _variety(tests: dict[str, Columns]) -> Table:
    one, many = (
        paired_difference(
            tests[f"instrumented-{end}"]["success"], tests[f"vision-{end}"]["success"]
        )
        for end in (SIZES[-1], "many")
    )
    # The two intervals are combined as Newcombe combines those of independent rates.
    growth = many.value - one.value
    below = hypot(many.value - many.interval[0], one.interval[1] - one.value)
    above = hypot(many.interval[1] - many.value, one.value - one.interval[0])
    line = (one, many, Difference(growth, (growth - below, growth + above)))
    return Table("What the sensors add", ("One shirt and hanger", "Many", "Growth"), [line])
