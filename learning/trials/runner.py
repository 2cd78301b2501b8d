"""Takes a rig through the schedule, keeping each trial as it ends."""

import math
import sys
import time
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from learning.trials.protocol import Rig, TrialProtocol
from learning.trials.report import report_trials
from learning.trials.table import Result, write_trials
from sim.runs.folder import RunFolder
from sim.runs.progress import show_progress
from sim.task.store import EpisodeStore

_SECONDS_OF_REST = 15.0


def run_trials(
    run: RunFolder, protocol: TrialProtocol, rig: Rig, *, subtitle: str = "", device: str = "cpu"
) -> dict[str, Any]:
    """Play the trials that `run` lacks, and write trials.csv, the summary and the report.

    The config that `run` was opened with must hold `protocol`, which declares it beforehand.
    """
    schedule, store = protocol.schedule(rig.policies), EpisodeStore(run.path / "episodes")
    done = _stored_rows(store)
    missing = [trial for trial in schedule if trial.number not in done]
    last = max(done.values(), key=lambda row: (row["sitting"], row["ended"]), default=None)
    results = {number: _result(row) for number, row in done.items()}

    def write_table() -> list[Result]:
        in_order = [results[number] for number in sorted(results)]
        write_trials(run.path / "trials.csv", in_order)
        return in_order

    started = time.perf_counter()
    with show_progress("trials", len(schedule), done=len(done)) as advance:
        for block, trials in groupby(missing, lambda trial: trial.block):
            temperature = _wait_until_cool(rig, protocol.max_temperature)
            for trial, row in rig.play(list(trials), protocol.timeout):
                now = time.time()
                sitting = 1 if last is None else int(last["sitting"])
                if last is not None and not rig.simulated:
                    sitting += int(now - last["ended"] > protocol.sitting_break)
                last = row | {
                    "episode": trial.number,
                    "sitting": sitting,
                    "block": block + 1,
                    "pair": trial.pair + 1,
                    "policy": trial.policy,
                    "block_temperature": temperature,
                    "ended": now,
                }
                store.append([last])
                results[trial.number] = _result(last)
                write_table()
                advance(1)
    speed = len(missing) / (time.perf_counter() - started)
    speed = speed or run.read_summary().get("episodes_per_second", math.nan)
    facts = {"device": device, "episodes_per_second": speed}
    return report_trials(run, write_table(), protocol.threshold, subtitle=subtitle, facts=facts)


def _wait_until_cool(rig: Rig, limit: float) -> float:
    """The hottest motor's temperature once it is within `limit`, or NaN if none reports one."""
    while True:
        temperatures = rig.temperatures()
        # Written so that a reading of NaN does not pass.
        hot = [f"{name} {value:g}" for name, value in temperatures.items() if not value <= limit]
        if not hot:
            return float(max(temperatures.values(), default=math.nan))
        print(f"Waiting for {limit:g} degrees C: {', '.join(hot)}", file=sys.stderr, flush=True)
        rig.rest(_SECONDS_OF_REST)


def _stored_rows(store: EpisodeStore) -> dict[int, Mapping[str, Any]]:
    """By trial, in the order of the schedule, without the recordings."""
    if not store.finished_episodes():
        return {}
    columns = store.scalars()
    return {
        int(number): {name: values[at] for name, values in columns.items()}
        for at, number in enumerate(columns["episode"])
    }


def _result(row: Mapping[str, Any]) -> Result:
    return Result(
        sitting=str(row["sitting"]),
        block=int(row["block"]),
        pair=str(row["pair"]),
        policy=row["policy"],
        success=bool(row["success"]),
        failure="" if row["success"] else row["failure"],
        fault=row.get("fault_cause", ""),
    )
