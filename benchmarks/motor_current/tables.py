"""The benchmark's tables and its forest plot, from its rows. The study's figures stand beside."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.motor_current.config import BASELINES, POLICIES
from learning.trials.analysis import Comparison, by_sitting, compare, drift_p
from learning.trials.protocol import DEFAULT_THRESHOLD
from learning.trials.table import Result, read_trials
from sim.runs.report import Table
from sim.runs.statistics import Rate
from sim.task.peg_task import peg_task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PHASES = peg_task().phases
_STUDY_TRIALS = {
    "ACT-M": "19/30 to 8/30",
    "ACT-M-norm": "17/30 to 15/30",
    "ACT-M-jointCNN": "7/30 to 12/30",
    "DP-M": "+10 points",
}


def tabulate(rows: Path) -> dict[str, Table]:
    # Imported here, so that --help is quick.
    from benchmarks.studies.rows import read_rows

    signal, probes, use, expert = (
        read_rows(rows / f"{stem}.csv") for stem in ("signal", "probes", "sensitivity", "expert")
    )
    seconds = f"{expert['steps'].mean() / peg_task().rate:.1f}"
    played = [(len(expert["success"]), Rate.of(expert["success"]), seconds)]
    return {
        "expert": Table(
            "The scripted expert", ("Episodes", "Success [%]", "Mean time [s]"), played
        ),
        "signal": _signal(signal, probes),
        "use": _use(use),
        "benefit": _benefit(rows),
        "failures": _failures(rows),
    }


def plot(rows: Path) -> dict[str, Figure]:
    from learning.trials.plots import forest_plot

    differences = {
        f"{each.candidate} minus {each.baseline}": each.difference for each in _comparisons(rows)
    }
    return {"motor-current-forest": forest_plot(differences, DEFAULT_THRESHOLD)}


def _signal(signal: dict[str, np.ndarray], probes: dict[str, np.ndarray]) -> Table:
    from learning.characterise.statistics import effect

    def figure(key: str, joint: str) -> float:
        return signal[key][signal["joint"] == joint][0]

    def peaks(probe: str, joint: str) -> np.ndarray:
        return probes["peak"][(probes["probe"] == probe) & (probes["joint"] == joint)]

    def span(values: np.ndarray, digits: int = 0) -> str:
        return f"{values.min():.{digits}f} to {values.max():.{digits}f}"

    air, peg = peaks("shut_on_air", "gripper"), peaks("shut_on_peg", "gripper")
    d = effect(peg[:, None].astype(float), air[:, None].astype(float))
    on_air, on_peg = (f"{each.mean():.1f} (SD {each.std(ddof=1):.1f})" for each in (air, peg))
    cohens_d = f"{d.value[0]:.1f} [{d.low[0]:.1f}, {d.high[0]:.1f}]"
    poses = span(probes["mean"][probes["probe"] == "hold_still"], 1)
    lines = [
        ("Frames of demonstrations", f"{figure('frames', 'all'):,}", "99,831"),
        ("Readings that are zero [%]", f"{100 * figure('zero_share', 'all'):.1f}", "44.9"),
        ("Zeros, by joint [%]", span(100 * signal["zero_share"]), "35 to 54"),
        ("Shoulder pan: skew", f"{figure('skew', 'shoulder_pan'):.1f}", "11.3"),
        ("Shoulder pan: excess kurtosis", f"{figure('kurtosis', 'shoulder_pan'):.0f}", "near 400"),
        ("Largest reading", f"{figure('max', 'all'):.0f}", "77"),
        ("Mean at rest, across poses and joints", poses, "0.1 to 25.8"),
        ("Gripper's peak, shut on air", on_air, "27.3 (SD 0.9)"),
        ("Gripper's peak, shut on a rigid object", on_peg, "91.5 (SD 26.7)"),
        ("Cohen's d between those two", cohens_d, "3.4 [2.3, 4.5]"),
        ("Elbow's peak without contact", span(peaks("lift_peg", "elbow_flex")), "5"),
        ("Elbow's peak on the rim", span(peaks("press_on_rim", "elbow_flex")), "10 to 77"),
    ]
    return Table("The current, in counts", ("Figure", "Simulated", "The study"), lines)


def _use(use: dict[str, np.ndarray]) -> Table:
    lines = []
    for policy in POLICIES:
        at = {use["phase"][row]: row for row in np.flatnonzero(use["policy"] == policy)}
        z_curr, low, high, z_pos = (
            use[key][at["all"]] for key in ("z_curr", "low", "high", "z_pos")
        )
        phases = (f"{use['z_curr'][at[phase]]:.3f}" for phase in _PHASES)
        lines.append((policy, f"{z_curr:.3f} [{low:.3f}, {high:.3f}]", *phases, f"{z_pos:.3f}"))
    columns = ("Policy", "z_curr", *map(str.capitalize, _PHASES), "z_pos")
    return Table("Sensitivity to the current", columns, lines)


def _benefit(rows: Path) -> Table:
    lines = [
        (
            f"{each.baseline} to {each.candidate}",
            each.baseline_rate.trials,
            each.baseline_rate,
            each.candidate_rate,
            each.difference,
            f"{each.fisher_p:.2g}",
            f"{each.mcnemar_p:.2g}",
            each.verdict,
            _STUDY_TRIALS[each.candidate],
        )
        for each in _comparisons(rows)
    ]
    columns = (
        *("Comparison", "Pairs", "Without [%]", "With current [%]", "Difference [points]"),
        *("Fisher p", "McNemar p", "Verdict", "The study"),
    )
    return Table("Success in matched trials", columns, lines)


def _failures(rows: Path) -> Table:
    lines = []
    for candidate in BASELINES:
        (sitting,) = by_sitting(_trials(rows, candidate), BASELINES[candidate]).values()
        for policy, results in sitting.items():
            phases = Counter(result.failure for result in results)
            faults = sum(bool(result.fault) for result in results)
            drift = f"{drift_p({policy: results}):.2f}"
            lines.append((candidate, policy, *(phases[phase] for phase in _PHASES), faults, drift))
    columns = ("Comparison", "Policy", *map(str.capitalize, _PHASES), "Faults", "Drift p")
    return Table("Failures by phase", columns, lines)


def _comparisons(rows: Path) -> list[Comparison]:
    return [
        comparison
        for candidate, baseline in BASELINES.items()
        for comparison in compare(_trials(rows, candidate), DEFAULT_THRESHOLD, baseline)
    ]


def _trials(rows: Path, candidate: str) -> list[Result]:
    return read_trials(rows / f"trials-{candidate}.csv")
