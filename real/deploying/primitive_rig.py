"""Plays `HangerInsert-v0` on a real workcell, and keeps each episode as the simulator does."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from learning.trials.protocol import Trial
from real.table_workcell import RealWorkcell
from sim.task.arm_paths import Pace
from sim.task.episodes import Rules, failed_phase
from sim.task.insert_env import InsertEnv
from sim.task.playing import Row, Start

type PointPolicy = Callable[[Mapping[str, np.ndarray]], np.ndarray]
"""From a batch of observations to actions (n, 4)."""

_OUTCOMES = ("s1", "success", "hung", "fault", "fault_cause", "retries")


class PrimitiveRig:
    def __init__(
        self,
        cell: RealWorkcell,
        rules: Rules,
        policies: Mapping[str, PointPolicy],
        starts: Sequence[Start],
        simulated: bool,
    ) -> None:
        """`starts` has one for each pair."""
        self.policies: Sequence[str] = list(policies)
        self.simulated = simulated
        self._cell, self._rules, self._players, self._starts = cell, rules, policies, starts
        self._env = InsertEnv(cell, rules)

    def temperatures(self) -> Mapping[str, float]:
        return {}

    def rest(self, seconds: float) -> None:
        """A UR5e watches its own temperatures."""

    def play(self, trials: Sequence[Trial], timeout: float | None) -> Iterator[tuple[Trial, Row]]:
        for trial in trials:
            row = self._episode(self._players[trial.policy], self._starts[trial.pair])
            yield trial, {"episode": trial.number} | row

    def _episode(self, policy: PointPolicy, start: Start) -> Row:
        """Of a primitive that was tried again, the row has the last try."""
        station = self._cell.station
        seen, _ = self._env.reset(seed=start.seed, options=dict(start.options))
        began, over = station.clock.now(), False
        steps = {key: np.stack([seen[key]] * 2) for key in ("height", "masks", "collar")}
        actions, coverage = np.full((2, 4), np.nan, np.float32), np.zeros(2, np.float32)
        while not over:
            stage = seen["stage"]
            for key, values in steps.items():
                values[stage:] = seen[key]
            actions[stage:], coverage[stage:] = np.nan, 0.0
            actions[stage] = policy({key: np.array([value]) for key, value in seen.items()})[0]
            seen, _, over, _, info = self._env.step(actions[stage])
            coverage[stage] = info["coverage"]
        station.disable()
        return {
            "seed": start.seed,
            **{key: info[key] for key in _OUTCOMES},
            "fault_cause": info["fault_cause"] and (station.fault or info["fault_cause"]),
            "failure": failed_phase(info),
            "hanger": self._cell.hanger(0).name,
            "primitives": self._rules.primitives,
            "steps": round((station.clock.now() - began) / Pace.period),
            "rate": 1 / Pace.period,
            **steps,
            "actions": actions,
            "coverage": coverage,
        }
