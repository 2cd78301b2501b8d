"""The world in which emulated arms move simulated cloth, and the operator who attends it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from assets.errors import InputError
from assets.hanger import Hanger
from real.cell_file import CellFile
from real.clock import SAME_TIME, next_multiple
from real.drivers.camera import CameraSection
from real.drivers.leader import LeaderSection
from real.emulators.launch import Emulation
from real.emulators.world import StillWorld
from real.remote import Proxy, Remote
from real.tasks import PRIMITIVES_ENV, Layout, Positions, Shapes
from sim.device import DeviceName
from sim.task.camera import Camera
from sim.task.control import ControlTask, Options
from sim.task.playing import Row, Start
from sim.task.workcell import Hand

_PICTURES = ("colour", "depth", "labels")
_COMMON_PERIOD = 0.1
"""Every device is sampled at its multiples [s], so steps that start at one see fresh samples."""


class SimulatedWorld(StillWorld):
    """Between episodes the physics waits, and the arms move as in a `StillWorld`."""

    def __init__(
        self,
        cell: CellFile,
        shapes: Shapes,
        device: DeviceName,
        threads: int | None,
        testing: bool = True,
    ) -> None:
        super().__init__(cell)
        self._remote = Remote(
            "real.emulators.scenes:make_scene", cell, shapes, device, threads, testing
        )
        self.scene = Proxy(self._remote)
        self._period, self._due = self.scene.period(), math.inf
        self._targets: Positions = {}
        self._frames: dict[str, dict[str, np.ndarray]] = {}
        self.over, self.labels = False, dict[str, Any]()
        first = self.scene.starts(0, 1)[0]
        self.prepare(first.seed, first.options, cell.env == PRIMITIVES_ENV)
        self.put_back()
        for name, section in cell.devices.items():
            if isinstance(section, CameraSection):
                self.scene.see(name)  # Kernels load now, while no client waits for a reply.

    def prepare(self, seed: int, options: Options, hanger_lies: bool) -> Positions:
        self.end()
        sensed = self.scene.reset(seed, options, hanger_lies)
        starts = {
            name: sensed.pop((name, channel))
            for name, channel in list(sensed)
            if channel == "position"
        }
        self._starts = Layout(self.cell).starts(hanger_lies) | starts
        self._values |= sensed
        self._frames, self.over, self.labels = {}, False, self.scene.labels()
        return starts

    def put_back(self) -> None:
        """Move the arms to their starts, as a person would by hand."""
        for name, start in self._starts.items():
            if len(start) > 1:
                self.drive(name, start)

    def begin(self) -> None:
        self._due = self.time + self._period

    def end(self) -> None:
        self._due = math.inf

    def rest(self, seconds: float) -> None:
        self._values |= self.scene.rest(seconds)

    def advance(self, seconds: float) -> None:
        super().advance(seconds)
        while self.time > self._due - SAME_TIME and not self.over:
            self._due += self._period
            sensed, self.over, self.labels = self.scene.step(self._targets)
            self._values |= sensed
            self._frames = {}

    def drive(self, device: str, targets: Any) -> None:
        self._targets[device] = targets = np.array(targets, float)
        simulated = (
            self.cell.env != PRIMITIVES_ENV and device in self.cell.state and len(targets) > 1
        )
        if not simulated or math.isinf(self._due):
            super().drive(device, targets)

    def sense(self, device: str, channel: str, default: Any = None) -> Any:
        if channel in _PICTURES:
            if device not in (frames := self._frames):
                frames[device] = self.scene.see(device)
            return frames[device].get(channel, default)
        section = self.cell.devices[device]
        if channel == "position" and isinstance(section, LeaderSection):
            return np.concatenate([self.advice()[name] for name in section.drives])
        return super().sense(device, channel, default)

    def advice(self) -> Positions:
        """The scripted expert's targets, which is also where the leaders are."""
        if math.isinf(self._due):
            return {
                name: self.sense(name, "position", start) for name, start in self._starts.items()
            }
        return self.scene.advice()

    def camera(self, device: str) -> Camera:
        return self.scene.camera(device)

    def close(self) -> None:
        self.end()
        self._remote.close()


class EmulatedOperator:
    """It agrees to everything, and judges by the simulator's labels."""

    def __init__(self, emulation: Emulation) -> None:
        self.emulation, self.world = emulation, emulation.world
        self._scene, self._cleared = Proxy(emulation.remote, "world", "scene"), False

    def starts(self, seed: int, count: int) -> list[Start]:
        return self._scene.starts(seed, count)

    def confirm(self, request: str, meanwhile: Callable[[], object] | None = None) -> None:
        self.world.end()
        if meanwhile is not None:
            meanwhile()

    def clear(self, fault: str) -> None:
        if self._cleared:
            raise InputError(f"The emulated cell cannot be reset. {fault}")
        self._cleared = True
        self.world.end()
        self.world.put_back()

    def prepare(self, seed: int, options: Options, hanger_lies: bool) -> Positions:
        return self.world.prepare(seed, options, hanger_lies)

    def begin(self) -> None:
        self._cleared, clock = False, self.emulation.clock
        clock.sleep(next_multiple(_COMMON_PERIOD, clock.now()) - clock.now())
        self.world.begin()

    def calls_it_over(self) -> bool:
        return self.world.over()

    def let_cool(self, seconds: float) -> None:
        self.world.rest(seconds)
        self.emulation.clock.sleep(0.1)  # The drivers read the new temperatures.

    def labels(self) -> Row:
        return self.world.labels()

    def outcome(self, task: ControlTask) -> Row:
        self.world.end()
        return self._scene.outcome()

    def hanger(self) -> Hanger | None:
        return self._scene.hanger()

    def inspect(self, tip: Hand) -> tuple[bool, float, str]:
        return self._scene.inspect(tip)

    def is_hung(self) -> bool:
        return self._scene.is_hung()


class EmulatedExpert:
    """The scene's scripted expert, as a policy for the real workcell in front of the emulators."""

    period = 1

    def reset(self, cell: Any, envs: np.ndarray, seeds: np.ndarray) -> None:
        pass

    def act(self, cell: Any, envs: np.ndarray) -> np.ndarray:
        return cell.layout.join(cell.operator.world.advice())[None]
