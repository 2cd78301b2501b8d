"""Plays a person's demonstrations into the episode store."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from real.cell_file import CellFile
from real.emulators.simulated_follower import SimulatedFollower
from real.joint_workcell import RealJointWorkcell
from real.session import choose_cell, connections, open_cell
from real.start_pictures import StartPictures
from real.tasks import Shapes, control_task
from real.teleoperation.demonstrator import Demonstrator
from real.teleoperation.leaders import LeaderPolicy, choose_leaders
from sim.runs.folder import RunFolder
from sim.runs.outcomes import report_episodes, speed_of, summarise
from sim.task.control import JointWorkcell
from sim.task.playing import Row, Start, play
from sim.task.store import EpisodeStore

if TYPE_CHECKING:
    from real.teleop import TeleopConfig

_CAMERA_SCALE = 5


@dataclass(frozen=True, eq=False)
class Stage:
    """All that demonstrations are made with."""

    cell: JointWorkcell
    policy: LeaderPolicy
    starts: Sequence[Start]
    person: Demonstrator | None
    """None where the scripted expert holds the leader."""
    noting_faults: Callable[[], AbstractContextManager[None]] = nullcontext


def record(config: TeleopConfig) -> None:
    cell = choose_cell(config.cell, config.emulate, "peg")
    scale = config.picture_scale or (1 if config.emulate or config.simulate else _CAMERA_SCALE)
    spaces = control_task(cell, {}).observation_space
    shapes = {
        key: (scale * space.shape[0], scale * space.shape[1], 3)
        for key, space in spaces.items()
        if space.shape and space.shape[2:] == (3,)
    }
    choose_leaders(cell)
    identity: dict[str, Any] = {
        "env": cell.env,
        "observations": sorted(cell.observations),
        "shapes": shapes,
    }
    if config.emulate or config.simulate:
        identity["the simulation"] = dict(cell.simulation)
    may_differ = ("cell", "episodes", "time_limit", "picture_scale", "device", "threads")
    with RunFolder.open(config.out, config, may_differ=may_differ, identity=identity) as run:
        store, earlier = EpisodeStore(run.path / "episodes"), run.read_summary()
        finished, began = store.finished_episodes(), time.monotonic()
        dropped: list[int] = []
        try:
            if not finished >= set(range(config.episodes)):
                cell.copy_to(run.path)
                build = _simulated if config.simulate else _real
                with build(config, cell, shapes, run.path) as stage:
                    demonstrate(stage, store, dropped, config.time_limit)
        finally:  # Whatever has ended the sitting, the report covers all that was kept.
            if kept := len(store.finished_episodes()):
                summary = summarise(outcomes := store.scalars()) | {
                    **speed_of(run, kept - len(finished), time.monotonic() - began),
                    "dropped": earlier.get("dropped", 0) + len(dropped),
                    "device": _place(config),
                }
                run.write_summary(summary)
                subtitle = f"Demonstrations, {_place(config)}. {summary['dropped']} were dropped."
                report_episodes(run, cell.env, outcomes, summary, subtitle=subtitle)


def demonstrate(
    stage: Stage, store: EpisodeStore, dropped: list[int], time_limit: float | None = None
) -> None:
    """Each episode is stored as soon as it is kept. `dropped` gets the numbers of the others."""
    finished = store.finished_episodes()
    for start in (each for each in stage.starts if each.episode not in finished):
        while True:
            print(f"Episode {start.episode + 1} of {len(stage.starts)}", flush=True)
            row: Row | None = None
            with stage.noting_faults():
                (row,) = play(stage.cell, stage.policy, [start], record=True, time_limit=time_limit)
            verdict = "keep" if stage.person is None else stage.person.verdict
            # After a fault of hardware, the last observation is not a true one.
            sound = row is not None and (stage.person is None or not row["fault"])
            if row is not None and sound and verdict in ("keep", "failed"):
                store.append([row])
                break
            dropped.append(start.episode)
            if verdict == "stop":
                return
            print("It is redone." if sound else "It had a fault, and is redone.")


@contextmanager
def _real(config: TeleopConfig, cell: CellFile, shapes: Shapes, run: Path) -> Iterator[Stage]:
    names = list(choose_leaders(cell))
    where: dict[str, Any] = {"device": config.device, "threads": config.threads}
    opened = open_cell(cell, config.emulate, extra=names, shapes=shapes, testing=False, **where)
    with opened as (station, emulated), closing(Demonstrator(lambda: station.fault)) as person:
        operator = emulated if config.emulate else person
        workcell = RealJointWorkcell(station, operator, StartPictures(run), shapes)
        leaders: dict[str, Any] = {name: station.devices[name] for name in names}
        yield Stage(
            workcell,
            LeaderPolicy(cell, leaders, station.clock, person.forget_keys),
            operator.starts(config.seed, config.episodes),
            None if config.emulate else person,
            nullcontext if config.emulate else workcell.noting_faults,
        )


@contextmanager
def _simulated(config: TeleopConfig, cell: CellFile, shapes: Shapes, run: Path) -> Iterator[Stage]:
    with ExitStack() as stack:
        wired, clock, calibration = stack.enter_context(connections(cell, config.emulate))
        person = stack.enter_context(closing(Demonstrator()))
        follower = SimulatedFollower(
            cell, person, clock, run, shapes, config.device, config.threads
        )
        leaders: dict[str, Any] = {}
        for name, section in choose_leaders(wired).items():
            # A slow step of the simulator holds up the leader's reads, and endangers nothing.
            patient = section.model_copy(update={"max_age": math.inf})
            leaders[name] = stack.enter_context(
                patient.open(name, clock, calibration.get(name, {}))
            )
        starts = follower.scene.starts(config.seed, config.episodes, testing=False)
        policy = LeaderPolicy(cell, leaders, clock, person.forget_keys)
        yield Stage(follower, policy, starts, person)


def _place(config: TeleopConfig) -> str:
    if config.simulate:
        return "simulated"
    return "emulated" if config.emulate else "hardware"
