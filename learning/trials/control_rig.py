"""Plays trials in any `JointWorkcell`, simulated or real."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from learning.trials.protocol import Trial
from sim.task.control import ControlPolicy, JointWorkcell, require_fit
from sim.task.playing import Row, Start, play


class ControlRig:
    """A cell of one env plays the trials in order, and a larger one plays them side by side."""

    def __init__(
        self,
        cell: JointWorkcell,
        policies: Mapping[str, ControlPolicy],
        starts: Sequence[Start],
        *,
        simulated: bool = True,
        record: bool = False,
        temperatures: Callable[[], Mapping[str, float]] = dict,
        rest: Callable[[float], None] = time.sleep,
    ) -> None:
        """`starts` has one for each pair. With `record`, rows keep every observation and action."""
        for policy in policies.values():
            require_fit(policy, cell.task)
        self.policies: Sequence[str] = list(policies)
        self.simulated = simulated
        self._cell, self._players, self._starts = cell, policies, starts
        self._record, self._temperatures, self._rest = record, temperatures, rest

    def temperatures(self) -> Mapping[str, float]:
        return self._temperatures()

    def rest(self, seconds: float) -> None:
        self._rest(seconds)

    def play(self, trials: Sequence[Trial], timeout: float | None) -> Iterator[tuple[Trial, Row]]:
        by_number = {trial.number: trial for trial in trials}
        starts = [replace(self._starts[trial.pair], episode=trial.number) for trial in trials]
        turns = _Turns(self._players, (trial.policy for trial in trials), self._cell.num_envs)
        for row in play(self._cell, turns, starts, record=self._record, time_limit=timeout):
            yield by_number[row["episode"]], row


class _Turns:
    """A policy that hands each episode, as it starts, to the next of `order`."""

    def __init__(
        self, policies: Mapping[str, ControlPolicy], order: Iterable[str], num_envs: int
    ) -> None:
        self.period = max(policy.period for policy in policies.values())
        self._policies, self._order = policies, deque(order)
        self._playing = np.full(num_envs, "", object)

    def reset(self, cell: JointWorkcell, envs: np.ndarray, seeds: np.ndarray) -> None:
        self._playing[envs] = [self._order.popleft() for _ in envs]
        for policy, own in self._shares(envs):
            policy.reset(cell, envs[own], seeds[own])

    def act(self, cell: JointWorkcell, envs: np.ndarray) -> np.ndarray:
        actions = np.empty((len(envs), len(cell.task.names)), np.float32)
        for policy, own in self._shares(envs):
            actions[own] = policy.act(cell, envs[own])
        return actions

    def _shares(self, envs: np.ndarray) -> Iterator[tuple[ControlPolicy, np.ndarray]]:
        for name, policy in self._policies.items():
            if (own := self._playing[envs] == name).any():
                yield policy, own
