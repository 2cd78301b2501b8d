"""A chunk policy whose network runs in another process, while the arms go on with its last plan."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from learning.imitation.config import CHECKPOINT_NAME
from learning.imitation.watcher import Watcher
from real.clock import SAME_TIME, LockstepClock
from real.device import Fault
from real.joint_workcell import RealJointWorkcell
from real.remote import Remote
from sim.device import DeviceName

_LONGEST_INFERENCE = 10.0  # [s]


class Planner:
    """What the other process holds."""

    def __init__(
        self, folder: Path, device: DeviceName, threads: int | None, execute: int | None
    ) -> None:
        from learning.checkpoints import fingerprint
        from learning.imitation.policy import ChunkPolicy
        from learning.torch_device import start_torch

        policy = ChunkPolicy.load(folder, start_torch(device, threads), execute)
        self.blueprint, self.plan = policy.blueprint, policy.plan
        self.fingerprint = fingerprint(folder / CHECKPOINT_NAME)
        os.nice(2)  # It yields the CPU to the servo loop.


@dataclass
class _Request:
    time: float
    passed: int = 0
    """How many actions of the old plan have been carried out since."""


class PipelinedPolicy(Watcher):
    """A new plan is joined at the action that is due when it arrives.

    Should the old one run out first, the arms wait at its end.
    """

    def __init__(self, planner: Remote, latency: float = 0.0) -> None:
        """`planner` holds a `Planner`. In emulator time, a plan takes `latency` [s]."""
        super().__init__(planner.call("blueprint"))
        self._planner, self._latency = planner, latency
        self._request: _Request | None = None
        self._next = 0
        self.starved_steps = 0
        """How many steps have had no action left."""

    def reset(self, cell: Any, envs: np.ndarray, seeds: np.ndarray) -> None:
        super().reset(cell, envs, seeds)
        self._request, self._next = None, 0

    def act(self, cell: RealJointWorkcell, envs: np.ndarray) -> np.ndarray:
        episode, clock = self._episodes[0], cell.station.clock
        self.observe(cell, envs)
        self._collect(cell)
        if self._request is None and episode.step % self.period == 0:
            self._planner.post("plan", *self.windows([0]))
            self._request = _Request(clock.now())
            self._collect(cell)
        while not len(episode.plan):  # The arms stand at their start.
            clock.sleep(1 / cell.task.rate)
            self._collect(cell)
        episode.step += 1
        if self._next >= len(episode.plan):
            self.starved_steps += 1
            return episode.plan[-1:]
        self._next += 1
        if self._request is not None:
            self._request.passed += 1
        return episode.plan[self._next - 1][None]

    def preview(self, cell: RealJointWorkcell, seed: int) -> np.ndarray:
        """The first plan (steps, size) from what the cell shows now."""
        self.reset(cell, np.arange(1), np.array([seed]))
        self.observe(cell, np.arange(1))
        return self._planner.call("plan", *self.windows([0]))[0]

    def _collect(self, cell: RealJointWorkcell) -> None:
        if (request := self._request) is None:
            return
        clock = cell.station.clock
        waited, lockstep = clock.now() - request.time, isinstance(clock, LockstepClock)
        if lockstep and waited < self._latency - SAME_TIME:
            return
        try:
            self._episodes[0].plan = self._planner.result(None if lockstep else 0.0)[0]
            self._request, self._next = None, request.passed
        except TimeoutError:
            if waited > _LONGEST_INFERENCE:
                raise Fault(f"The policy has made no plan for {waited:.0f} s.") from None
