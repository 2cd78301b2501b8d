"""One example cell's control loop on emulators without physics, under a stand-in for a network."""

import os
import time
from contextlib import closing

import numpy as np

from learning.imitation.blueprint import Blueprint, find_cameras
from learning.imitation.profiles import SMALL
from real.cell_file import CellFile, load_cell
from real.deploying.pipelined_policy import PipelinedPolicy
from real.emulators.launch import emulate
from real.emulators.start_world import StartWorld
from real.joint_workcell import RealJointWorkcell
from real.operator import Person
from real.remote import Remote
from real.station import Station
from real.tasks import Layout, control_task
from sim.task.camera import Camera, look_at
from sim.task.playing import Row

_SWAY, _SWAY_PERIOD = 0.1, 4.0
"""Of the first joint [rad, s]."""


class BusyPlanner:
    """Like Diffusion Policy, it predicts 1.6 s and is asked every 0.8 s. It sways the arm."""

    def __init__(self, cell: CellFile, inference: float) -> None:
        task, layout = control_task(cell, {}), Layout(cell)
        shapes = {key: list(space.shape or ()) for key, space in task.observation_space.items()}
        self.blueprint = Blueprint(
            model="diffusion",
            profile=SMALL["diffusion"],
            env=task.env_id,
            rate=task.rate,
            names=list(task.names),
            shapes={
                key: shape for key, shape in shapes.items() if key == "state" or len(shape) > 1
            },
            cameras=find_cameras(shapes),
            channel=None,
            route="direct",
        )
        self._home, self._inference, self._plans = layout.join(layout.starts()), inference, 0

    def plan(self, windows: dict[str, np.ndarray], seeds: list[int]) -> np.ndarray:
        done = time.monotonic() + self._inference
        while time.monotonic() < done:
            pass
        blueprint = self.blueprint
        steps = np.arange(blueprint.action_offsets[-1] + 1) + 1
        steps += self._plans * blueprint.profile.execute * blueprint.stride
        self._plans += 1
        targets = np.tile(self._home, (1, len(steps), 1))
        targets[..., 0] += _SWAY * np.sin(2 * np.pi * steps / blueprint.rate / _SWAY_PERIOD)
        return targets


class PicturedWorld(StartWorld):
    """Its cameras have twice the task's resolution."""

    def camera(self, device: str) -> Camera:
        height, width, _ = control_task(self.cell, {}).observation_space["wrist"].shape or ()
        return look_at((0, -1, 1), (0, 0, 0), focal_length=height, size=(2 * width, 2 * height))


class _Unattended(Person):
    def calls_it_over(self) -> bool:
        return False


def run_loop(example: str, seconds: float, inference: float) -> Row:
    """Every observation is read at every step, as when episodes are recorded."""
    file, one = load_cell(example), np.arange(1)
    with (
        closing(Remote(f"{__name__}:BusyPlanner", file, inference)) as planner,
        emulate(file, PicturedWorld, lockstep=False) as emulation,
        Station(emulation.cell, emulation.clock, emulation.calibration) as station,
    ):
        cell, policy = RealJointWorkcell(station, _Unattended()), PipelinedPolicy(planner)
        policy.reset(cell, one, one)
        station.enable()
        times: list[float] = []
        for _ in range(steps := round(seconds * cell.task.rate)):
            cell.read(one, list(cell.task.observation_space))
            actions = policy.act(cell, one)
            times.append(station.lateness())
            if cell.command(one, actions)[0]:
                break
    return {
        "rate": cell.task.rate,
        "steps": steps,
        # A fault misses every step that was still to come.
        "missed": station.missed_deadlines + steps - len(times),
        "starved": policy.starved_steps,
        "late_ms": (1e3 * np.percentile(times, (50, 99, 100))).tolist(),
        "fault": station.fault or "",
        "load": os.getloadavg()[0],
    }
