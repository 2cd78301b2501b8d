"""Where each enabled actuator has been sent, and the paths along which arms are being led."""

import math
from collections import deque
from collections.abc import Mapping

import numpy as np

from real.clock import Clock
from real.device import SERVO_PERIOD, Actuator, Fault
from real.safety import Paths, along

_LONGEST_LAG, _TRACKING = 0.25, math.radians(2)
"""How far behind its targets [s], and how far beside them [rad], an arm may be."""


class Setpoints(dict[str, np.ndarray]):
    """By the name of the actuator. A `Station` touches it only while it holds its lock."""

    def __init__(self, actuators: Mapping[str, Actuator], clock: Clock) -> None:
        self._actuators, self._clock = actuators, clock
        self._trails: dict[str, _Trail] = {}
        self.lead({}, 1.0, 0.0)

    def hold(self, name: str, position: np.ndarray) -> None:
        self[name], self._trails[name] = position, _Trail()

    def lead(self, paths: Paths, period: float, slack: float) -> None:
        """Begin paths with a waypoint every `period` [s], which the arms may trail by `slack`."""
        self._paths, self._period, self._slack = paths, period, slack
        self._start = self._clock.now()

    def stream(self) -> None:
        """Send each arm that streams to where it should be at the next tick."""
        place = (self._clock.now() + SERVO_PERIOD - self._start) / self._period
        for name, setpoint in self.items():
            if (arm := self._actuators[name]).streams:
                self._trails[name].add(self._clock.now(), setpoint)
                if self._trails[name].strays(arm.read()["position"], self._slack):
                    raise Fault(
                        f"{name} does not follow its targets. Is its speed slider at 100 %?"
                    )
                if (path := self._paths.get(name)) is not None:
                    self[name] = along(path, min(place, len(path) - 1))
                arm.send(self[name])

    def stop(self) -> None:
        """Stop all that are enabled, in the order of the actuators, and forget them."""
        enabled = [each for name, each in self._actuators.items() if name in self]
        self.clear()
        self.lead({}, 1.0, 0.0)
        for actuator in enabled:
            actuator.stop()


class _Trail:
    """An arm's latest targets. It must be among them, or it is not where its path was checked."""

    def __init__(self) -> None:
        self._targets: deque[tuple[float, np.ndarray]] = deque()

    def add(self, time: float, target: np.ndarray) -> None:
        self._targets.append((time, target))
        while self._targets[0][0] < time - _LONGEST_LAG:
            self._targets.popleft()

    def strays(self, measured: np.ndarray, slack: float) -> bool:
        """Whether a joint is outside their span by more than `slack` [rad] and a little."""
        targets = np.array([target for _, target in self._targets])
        nearest = measured.clip(targets.min(axis=0), targets.max(axis=0))
        return bool(abs(measured - nearest).max() > slack + _TRACKING)
