"""The connected devices of a cell, through which alone they are moved, and its latch of faults."""

import gc
import logging
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from assets.errors import InputError
from real.calibration import Calibration
from real.cell_file import CellFile
from real.clock import Clock
from real.device import SERVO_PERIOD, Actuator, Channels, Device, Fault
from real.drivers.camera import CameraDevice
from real.held_hanger import held_hanger
from real.safety import APPROACH_PERIOD, Guard, Paths
from real.setpoints import Setpoints

_GRACE = 1.0  # [s]


class Station:
    """Any fault stops all arms, and stays latched until `reset`. So does leaving `with`."""

    def __init__(
        self, cell: CellFile, clock: Clock, calibration: Calibration, extra: Collection[str] = ()
    ) -> None:
        """Of the devices that cannot move, only the observed ones and `extra` are connected."""
        self.cell, self.clock = cell, clock
        wanted = {*(cell.source(key)[0] for key in cell.observations), *extra}
        self.devices = {
            name: section.open(name, clock, calibration.get(name, {}))
            for name, section in cell.devices.items()
            if name in wanted or section.MOVES
        }
        movers = [each for each in self.devices.values() if isinstance(each, Actuator)]
        movers.sort(key=lambda each: not each.is_arm)  # Arms are the first to be stopped.
        self.actuators = {each.name: each for each in movers}
        if still := [name for name in cell.state if name not in self.actuators]:
            raise InputError(f"{cell.path}: state names {still[0]}, which is no arm or gripper.")
        self.guard, self.hanger = Guard(cell.safety, self.actuators), held_hanger(cell)
        self.fault: str | None = None
        self.steps, self.missed_deadlines = 0, 0
        """A step has missed its deadline if it began over half a period late."""
        self._lock, self._open = threading.RLock(), ExitStack()
        self._setpoints = Setpoints(self.actuators, clock)
        self._deadline: float | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for device in self.devices.values():
                stack.enter_context(device)
            # Neither a busy thread nor a collection of all that was imported may hold up a tick.
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(0.0005)
            gc.freeze()
            stack.callback(gc.unfreeze)
            stack.callback(self.clock.every(SERVO_PERIOD, self._tick).cancel)
            stack.callback(self.disable)
            self._open = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def on_leaving(self, close: Callable[[], object]) -> None:
        """Close something else with the station, once the arms have been stopped."""
        self._open.callback(close)
        self._open.callback(self.disable)

    def enable(self, only: Collection[str] | None = None) -> None:
        """From now on it can move. Call it only once a person has said that the cell is clear."""
        with self.guarded():
            for name, actuator in self.actuators.items():
                if name not in self._setpoints and (only is None or name in only):
                    actuator.enable()
                    with self._lock:
                        self._setpoints.hold(name, self.position(name))

    def disable(self) -> None:
        """Stop everything, so that a person may reach in."""
        with self._lock:
            self._deadline = None
            self._setpoints.stop()

    def trip(self, cause: str) -> None:
        with self._lock:
            known, self.fault = self.fault, self.fault or cause
            self.disable()
        if known is None:
            logging.getLogger(__name__).warning("The cell has stopped. %s", cause)

    def reset(self) -> None:
        """Clear the latch. It stays disabled, and will start from where the arms then are."""
        for device in self.devices.values():
            try:
                device.check()
            except Fault:
                device.recover()
                device.check()
        self.fault = None

    def check(self) -> None:
        if self.fault is not None:
            raise Fault(self.fault)
        for device in self.devices.values():
            self._caught_up(device).check()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Any exception within it, Ctrl-C included, trips the station."""
        try:
            self.check()
            yield
            self.check()
        except BaseException as error:
            self.trip(str(error) if isinstance(error, Fault) else repr(error))
            raise

    def read(self, name: str) -> Channels:
        return self._caught_up(self.devices[name]).read()

    def position(self, name: str) -> np.ndarray:
        return np.array(self.read(name)["position"], float)

    def camera_of(self, observation: str) -> CameraDevice:
        if not isinstance(device := self.devices[self.cell.source(observation)[0]], CameraDevice):
            raise InputError(f"{self.cell.path}: observations.{observation} must name a camera.")
        return device

    def lateness(self) -> float:
        """How long ago [s] the next step was due, or 0 if none is."""
        return 0.0 if self._deadline is None else self.clock.now() - self._deadline

    def step(self, targets: Mapping[str, ArrayLike], seconds: float, wait: bool = True) -> Paths:
        """One period of a policy. Steps keep a beat. It returns the targets, trimmed to the limits.

        Without `wait`, it returns once they are under way, and the next step waits instead.
        """
        if not wait and self._deadline is not None:
            self.clock.sleep(self._deadline - self.clock.now())
        now = self.clock.now()
        late = self.lateness() > seconds / 2
        start = now if late or self._deadline is None else self._deadline
        self.steps, self.missed_deadlines = self.steps + 1, self.missed_deadlines + late
        with self.guarded():
            paths = {name: np.array([target], float) for name, target in targets.items()}
            self.guard.require_numbers(paths)
            setpoints = self._enabled()
            for name, path in paths.items():
                measured = self.position(name)
                path[0] = self.guard.trim(name, path[0], measured, setpoints[name], seconds)
            # A policy's targets lead the arm by up to a step, where a planned path's do not.
            self._run(paths, setpoints, seconds, start, self.cell.safety.max_step, wait)
        self._deadline = start + seconds
        return paths

    def follow(self, paths: Paths, period: float) -> None:
        """Pass a waypoint of each arm every `period` [s], or refuse them all and move nothing."""
        self._deadline = None
        with self.guarded():
            self.guard.require_numbers(paths)
            self._run(paths, self._enabled(), period, self.clock.now())

    def move_to(self, targets: Mapping[str, ArrayLike]) -> None:
        """Go there slowly and straight in joint space, and then set the grippers."""
        goals = {name: np.array([target], float) for name, target in targets.items()}
        with self.guarded():
            self.guard.require_numbers(goals)
            if paths := self.guard.approach(self._enabled(), goals):
                self.follow(paths, APPROACH_PERIOD)
            self.set_grippers(
                {name: goal[0, 0] for name, goal in goals.items() if name not in self.guard.arms}
            )

    def set_grippers(self, openings: Mapping[str, float]) -> None:
        """Enable these alone, so that a person may load them, and wait until they have moved."""
        self._deadline = None
        with self.guarded():
            self.guard.require_numbers(
                {name: np.array([[each]]) for name, each in openings.items()}
            )
            self.enable(openings)
            for name, opening in openings.items():
                self._send(name, np.clip([opening], 0.0, self.actuators[name].upper))
            while any(self.actuators[name].is_moving() for name in openings):
                self.clock.sleep(APPROACH_PERIOD)
                self.check()

    def checked(self, starts: Mapping[str, np.ndarray], paths: Paths, period: float) -> Paths:
        """Every arm's whole path from `starts` on, unless the guard refuses. Nothing moves."""
        count = max((len(path) for path in paths.values()), default=1)
        arms = {
            name: np.vstack([starts[name], paths.get(name, np.tile(starts[name], (count, 1)))])
            for name in self.guard.arms
        }
        load = None if self.hanger is None else self.hanger.load(starts)
        if any(name in arms for name in paths):
            self.guard.require_safe(arms, period, load)
        return arms

    def _caught_up(self, device: Device) -> Device:
        """While nothing can move, a sample that an import or a disk has held up is waited for."""
        deadline = self.clock.now() + _GRACE
        while not self._setpoints and device.is_stale() and device.fault is None:
            if self.clock.now() > deadline:
                break
            self.clock.sleep(SERVO_PERIOD)
        return device

    def _enabled(self) -> dict[str, np.ndarray]:
        with self._lock:
            self.check()
            if len(self._setpoints) < len(self.actuators):
                raise Fault("The station was asked to move before it was enabled.")
            return dict(self._setpoints)

    def _run(
        self,
        paths: Paths,
        starts: Mapping[str, np.ndarray],
        period: float,
        start: float,
        slack: float = 0.0,
        wait: bool = True,
    ) -> None:
        arms = self.checked(starts, paths, period)
        with self._lock:
            self._enabled()
            self._setpoints.lead(arms, period, slack)
            self._setpoints.stream()
        for waypoint in range(max(map(len, paths.values()), default=1)):
            for name, path in paths.items():
                if not self.actuators[name].streams:
                    self._send(name, path[waypoint])
            if wait:
                self.clock.sleep(start + (waypoint + 1) * period - self.clock.now())
            self.check()

    def _send(self, name: str, target: np.ndarray) -> None:
        """A slow line must not hold the lock, so a stop that overtakes a target is repeated."""
        self.actuators[name].send(target)
        with self._lock:
            if name in self._setpoints:
                self._setpoints[name] = target
            else:
                self.actuators[name].stop()

    def _tick(self) -> None:
        with self._lock:
            if self._setpoints:
                with suppress(Exception), self.guarded():  # Whoever asks for a move next is told.
                    self._setpoints.stream()
