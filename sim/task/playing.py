"""Plays a policy in a `JointWorkcell`, and turns each episode into a row of the episode store."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from sim.task.control import ControlEpisodes, ControlPolicy, JointWorkcell, Options
from sim.task.frames import Frames
from sim.task.gym_envs import episode_seed

type Row = dict[str, Any]


@dataclass(frozen=True)
class Start:
    """An episode to play. It begins as `env.reset(seed=seed, options=options)` does."""

    episode: int
    seed: int
    options: Options = field(default_factory=dict)
    attempt: int = 0
    """Changes what the policy draws at random, and not the start state."""


def play(
    cell: JointWorkcell,
    policy: ControlPolicy,
    starts: Iterable[Start],
    *,
    record: bool = False,
    time_limit: float | None = None,
    watch: Callable[[np.ndarray, list[Start], np.ndarray], None] | None = None,
) -> Iterator[Row]:
    """Yield each episode's row when it ends. An env that is free takes the next start.

    Args:
        record: Whether rows keep every observation, label and action.
        time_limit: Replaces the task's [s].
        watch: Called before each step with the running envs, their starts and their step counts.
    """
    episodes, waiting = ControlEpisodes(cell, time_limit), deque(starts)
    playing: dict[int, Start] = {}
    steps: dict[int, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    names = {"state": cell.task.names, "action": cell.task.names, "phase": cell.task.phases}
    for tick in count():
        free = np.flatnonzero(~episodes.running)[: len(waiting)]
        if len(free) and tick % policy.period == 0:
            new = [waiting.popleft() for _ in free]
            playing |= zip(free.tolist(), new, strict=True)
            seeds = np.array([episode_seed(np.random.default_rng(start.seed)) for start in new])
            episodes.start(free, seeds, [start.options for start in new])
            policy.reset(cell, free, seeds ^ [start.attempt for start in new])
        envs = np.flatnonzero(episodes.running)
        if not len(envs):
            if not waiting:
                return
            continue
        if watch is not None:
            watch(envs, [playing[env] for env in envs.tolist()], episodes.steps[envs])
        seen = cell.read(envs, list(cell.task.observation_space)) if record else {}
        actions = np.asarray(policy.act(cell, envs), np.float32)
        if record:
            if (intended := getattr(policy, "intended", None)) is not None:
                seen["intended"] = np.asarray(intended, np.float32)
            for key, values in (seen | cell.labels(envs) | {"action": actions}).items():
                for env, value in zip(envs.tolist(), values, strict=True):
                    steps[env][key].append(value.copy())  # A view would keep the whole batch.
        ended, outcomes = episodes.advance(actions.astype(float))
        for at, env in enumerate(ended):
            yield {
                "episode": playing[env].episode,
                "seed": playing[env].seed,
                "env": cell.task.env_id,
                "rate": float(cell.task.rate),
                "steps": episodes.steps[env],
                **{key: values[at] for key, values in outcomes.items()},
                **{
                    key: Frames(np.stack(values), names.get(key, ()))
                    for key, values in steps.pop(env, {}).items()
                },
            }
