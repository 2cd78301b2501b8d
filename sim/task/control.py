"""Tasks whose actions are joint targets at a fixed rate, and what they need of a cell."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from assets.errors import InputError

type Readings = dict[str, np.ndarray]
"""Some entries of an observation, with a row for each env."""
type Options = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class ControlTask:
    """The interface of a task, which is the same in simulation and on hardware."""

    env_id: str
    rate: float
    """Actions a second [Hz]."""
    time_limit: float
    """[s]"""
    names: tuple[str, ...]
    """Of the entries of the observation `state`. The action has a target for each, in its unit."""
    action_space: spaces.Box
    observation_space: spaces.Dict
    """`state`; extra sensor channels, which are vectors too; and pictures, which are colour, uint8
    (H, W, 3), depth [m], float32 (H, W), or masks, uint8 (k, H, W)."""
    phases: tuple[str, ...] = ()
    """The names of the values of the label `phase`."""

    @property
    def max_steps(self) -> int:
        return round(self.time_limit * self.rate)


class JointWorkcell(Protocol):
    """Arms that follow joint targets, and their sensors, `num_envs` times over.

    Hardware is a batch of one. `envs` lists the indices to work on, and other arguments and
    results have a row for each. A simulated cell may name its physics in a string `version`.
    """

    num_envs: int
    task: ControlTask

    def reset(self, envs: np.ndarray, seeds: np.ndarray, options: Sequence[Options]) -> None: ...

    def command(self, envs: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Move towards the targets for one period, and return which episodes have ended, (n,)."""

    def read(self, envs: np.ndarray, keys: Collection[str]) -> Readings:
        """These entries of the observation. What is read, and how often, changes no result."""

    def labels(self, envs: np.ndarray) -> Readings:
        """What a recording keeps of each step beside the observation, such as `phase`, (n,)."""

    def judge(self, envs: np.ndarray) -> Readings:
        """How episodes that have ended or run out of time went, each entry (n,).

        There are `success`, `fault_cause` and `failure`, of which the last two are words or empty
        strings, and whatever else the task measures or the start state decided.
        """

    def picture(self, envs: np.ndarray) -> np.ndarray:
        """Colour pictures for people, uint8 (n, height, width, 3)."""


class ControlPolicy(Protocol):
    """Acts in a `JointWorkcell`, from which it reads what it needs when it needs it.

    An expert that disturbs its own actions keeps the last undisturbed ones in an attribute
    `intended`. Recordings then have those too, and are learnt from by them.
    """

    period: int
    """It plans every so many steps, and is fastest with episodes that start that far apart."""

    def reset(self, cell: Any, envs: np.ndarray, seeds: np.ndarray) -> None:
        """Episodes have just started in `envs`. Any randomness comes from their seeds."""

    def act(self, cell: Any, envs: np.ndarray) -> np.ndarray:
        """The next actions (n, len(task.names)). It is called once for each step."""


def require_fit(policy: ControlPolicy, task: ControlTask) -> None:
    """Let a policy that has a `require_fit(task)` refuse, before anything is written or moved."""
    if hasattr(policy, "require_fit"):
        policy.require_fit(task)


class ControlEpisodes:
    """One episode in each env of a cell. A `time_limit` [s] replaces the task's."""

    def __init__(self, cell: JointWorkcell, time_limit: float | None = None) -> None:
        self._cell = cell
        self._max_steps = round((time_limit or cell.task.time_limit) * cell.task.rate)
        self.running = np.zeros(cell.num_envs, bool)
        self.steps = np.zeros(cell.num_envs, np.int64)

    def start(self, envs: np.ndarray, seeds: np.ndarray, options: Sequence[Options]) -> None:
        self._cell.reset(envs, seeds, options)
        self.running[envs], self.steps[envs] = True, 0

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, Readings]:
        """Step the running episodes, an action for each; return those that end and their outcomes.

        Targets beyond the limits are clipped to them.
        """
        envs, task = np.flatnonzero(self.running), self._cell.task
        if actions.shape != (len(envs), len(task.names)) or not np.isfinite(actions).all():
            raise InputError(
                f"An action of {task.env_id} is {len(task.names)} finite numbers: "
                f"{', '.join(task.names)}. Got {actions}."
            )
        if not len(envs):
            return envs, {}
        over = self._cell.command(envs, actions.clip(task.action_space.low, task.action_space.high))
        self.steps[envs] += 1
        ends = over | (self.steps[envs] >= self._max_steps)
        if not ends.any():
            return envs[ends], {}
        self.running[envs[ends]] = False
        outcomes = self._cell.judge(envs[ends])
        fault = outcomes["fault_cause"] != ""
        outcomes |= {"success": outcomes["success"] & ~fault, "fault": fault}
        return envs[ends], outcomes | {"timed_out": ~over[ends]}
