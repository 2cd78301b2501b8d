"""The simulated cell at the pace of a clock, for a person with a real leader to drive."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from real.cell_file import CellFile
from real.clock import Clock
from real.emulators.scenes import choose_scene
from real.start_pictures import StartPictures
from real.tasks import Shapes
from real.teleoperation.demonstrator import Demonstrator
from sim.device import DeviceName
from sim.task.control import Options, Readings

_SHOWN_EVERY = 0.1  # [s]


class SimulatedFollower:
    """A `JointWorkcell` that shows itself on a page. The simulator judges, and the person keeps."""

    num_envs = 1

    def __init__(
        self,
        cell: CellFile,
        person: Demonstrator,
        clock: Clock,
        run: Path,
        shapes: Shapes,
        device: DeviceName,
        threads: int | None,
    ) -> None:
        self.scene = choose_scene(cell, shapes, testing=False)
        self._cell = self.scene.make_cell(1, device, threads)
        self.task, self._person, self._clock = self._cell.task, person, clock
        self._view, self._due, self._shown = StartPictures(run), 0.0, -np.inf

    def reset(self, envs: np.ndarray, seeds: np.ndarray, options: Sequence[Options]) -> None:
        self._cell.reset(envs, seeds, options)
        self._view.show(0, self.picture(envs)[0])
        self._person.confirm(f"Watch {self._view.page.resolve().as_uri()} in a browser.")
        self._person.begin()

    def command(self, envs: np.ndarray, actions: np.ndarray) -> np.ndarray:
        over = self._cell.command(envs, actions)
        if self._clock.now() >= self._shown + _SHOWN_EVERY:
            self._shown = self._clock.now()
            self._view.show(0, self.picture(envs)[0])
        # Where the simulator cannot keep up, the cell runs in slow motion and skips no step.
        self._due = max(self._due + 1.0 / self.task.rate, self._clock.now())
        self._clock.sleep(self._due - self._clock.now())
        return over | self._person.calls_it_over()

    def read(self, envs: np.ndarray, keys: Collection[str]) -> Readings:
        return self._cell.read(envs, keys)

    def labels(self, envs: np.ndarray) -> Readings:
        return self._cell.labels(envs)

    def judge(self, envs: np.ndarray) -> Readings:
        outcome = self._cell.judge(envs)
        print("The simulator finds:", outcome["fault_cause"][0] or outcome["failure"][0] or "done")
        self._person.decide()
        return outcome

    def picture(self, envs: np.ndarray) -> np.ndarray:
        return self._cell.picture(envs)
