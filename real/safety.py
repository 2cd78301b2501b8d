"""The limits that every target passes on its way to an arm."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from real.clock import SAME_TIME
from real.device import Actuator, Fault
from real.settings import Metres, MetresList, Radians, RadiansPerSecond, Section, count
from sim.task.arm_pair import placed
from sim.task.clearance import gap, self_gap, table_gap
from sim.task.kinematics import PART_NAMES

type Paths = dict[str, np.ndarray]
"""Waypoints (k, joints) by the name of the actuator."""

APPROACH_PERIOD = 0.05
"""Between the waypoints of a way to a start [s]."""

_CHECKED_EVERY = 0.01
"""Of any joint along a path [rad]. The tool of a stretched UR5e then moves 1 cm."""
_NOISE = 2e-4
"""How far [m] past a limit the chords between a plan's waypoints may cut."""
_ROUGH = 0.01
"""How far [m] a hanger whose pose is rough may seem to press into the table."""


class SafetySection(Section):
    """The table `[safety]`. No setting turns a check off."""

    max_joint_speed: Annotated[RadiansPerSecond, Field(gt=0, le=2 * math.pi)] = math.radians(120)
    max_step: Annotated[Radians, Field(gt=0, le=math.pi / 4)] = math.radians(10)
    """How far from its measured angle a policy can send a joint."""
    approach_speed: Annotated[RadiansPerSecond, Field(gt=0, le=math.pi / 2)] = math.radians(30)
    """Of the moves to the start of an episode."""
    table_clearance: Annotated[Metres, Field(ge=0, le=0.5)] = 0.005
    """Of the links. The fingers may come down to the table top."""
    arm_clearance: Annotated[Metres, Field(ge=0, le=0.5)] = 0.005
    workspace_min: Annotated[MetresList, count(3)] = (-1.0, -1.0, 0.0)
    workspace_max: Annotated[MetresList, count(3)] = (1.0, 1.2, 1.5)
    """The corners of the box in which the fingertips stay."""

    @model_validator(mode="after")
    def _is_a_box(self) -> Self:
        if not np.less(self.workspace_min, self.workspace_max).all():
            raise ValueError("workspace_min must be below workspace_max on each axis")
        return self


@dataclass(frozen=True, kw_only=True, eq=False)
class Load:
    """A hanger in an arm's hand."""

    holder: str
    capsules: np.ndarray
    """In its own frame [m], (K, 7)."""
    poses: Callable[[np.ndarray], np.ndarray]
    """From the holder's joints (k, 6) to `X_world_hanger` (k, 4, 4)."""
    rough: bool
    """Whether those are too uncertain to keep it from the fingers that work right beside it."""


class Guard:
    """Trims a policy's targets to the limits, and refuses any path that breaks one."""

    def __init__(self, limits: SafetySection, actuators: Mapping[str, Actuator]) -> None:
        self.limits, self._actuators = limits, actuators
        self.arms = {name: each for name, each in actuators.items() if each.is_arm}

    def speed(self, name: str) -> np.ndarray:
        return np.minimum(self._actuators[name].speed_limit, self.limits.max_joint_speed)

    def require_numbers(self, paths: Paths) -> None:
        for name, path in paths.items():
            joints = len(self._actuators[name].lower)
            if path.shape[1:] != (joints,):
                raise Fault(f"{name}: refused a target that is not {joints} numbers: {path}")
            require_finite(name, path)

    def trim(
        self, name: str, target: np.ndarray, measured: np.ndarray, last: np.ndarray, seconds: float
    ) -> np.ndarray:
        """The nearest to `target` within the joint, step and speed limits, from the `last` one."""
        actuator = self._actuators[name]
        target = target.clip(actuator.lower, actuator.upper)
        if not actuator.is_arm:
            return target
        step, travel = self.limits.max_step, self.speed(name) * seconds
        return target.clip(measured - step, measured + step).clip(last - travel, last + travel)

    def approach(self, starts: Mapping[str, np.ndarray], goals: Mapping[str, np.ndarray]) -> Paths:
        """Slow paths, straight in joint space, of the arms among `goals`; none if they are there.

        They leave out `starts`, and have a waypoint every `APPROACH_PERIOD`.
        """
        ways = {name: goals[name] - starts[name] for name in self.arms if name in goals}
        speeds = {name: np.minimum(self.speed(name), self.limits.approach_speed) for name in ways}
        seconds = max((abs(way / speeds[name]).max() for name, way in ways.items()), default=0.0)
        if seconds <= SAME_TIME:
            return {}
        count = math.ceil(seconds * np.pi / 2 / APPROACH_PERIOD)
        eased = (1 - np.cos(np.linspace(0, np.pi, count + 1)[1:, None])) / 2
        return {name: starts[name] + eased * way for name, way in ways.items()}

    def require_safe(self, paths: Paths, period: float, load: Load | None = None) -> None:
        """Each arm's path starts where the arm is, and has a waypoint every `period` [s]."""
        for name, path in paths.items():
            arm = self.arms[name]
            # An arm that stands beyond a limit may come back.
            lower, upper = np.minimum(arm.lower, path[0]), np.maximum(arm.upper, path[0])
            for cause, broken in (
                ("leave its range", (path < lower) | (path > upper)),
                ("move too fast", abs(np.diff(path, axis=0)) > 1.001 * self.speed(name) * period),
            ):
                if broken.any():
                    joint = broken.any(axis=0).argmax() + 1
                    raise Fault(f"{name}: refused a move, as joint {joint} would {cause}.")
        paths = _densely(paths)
        outlines = {name: self.arms[name].outline(path) for name, path in paths.items()}
        _require_kept(self._margins(outlines), "The limits are under [safety].")
        if load is not None:
            margins = _load_margins(load, paths[load.holder], outlines, self.limits.arm_clearance)
            _require_kept(margins, "The cell file has its mesh, and how it is held.")

    def _margins(self, outlines: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """By how much [m] each waypoint keeps each limit, (k,)."""
        limits, margins = self.limits, {}
        for name, capsules in outlines.items():
            tips = capsules[:, -1, 3:6]
            inside = np.minimum(tips - limits.workspace_min, limits.workspace_max - tips)
            margins[f"{name} would leave the workspace"] = inside.min(axis=1)
            margins[f"{name} would come too near the table"] = np.minimum(
                table_gap(capsules[:, :-1]) - limits.table_clearance,
                tips[:, 2] - self.arms[name].finger_reach,
            )
            if capsules.shape[1] == len(PART_NAMES):  # Only a UR5e's parts are known by name.
                margins[f"{name} would hit itself"] = self_gap(capsules)
        for first, second in combinations(outlines, 2):
            gaps = gap(outlines[first], outlines[second])
            margins[f"{first} would come too near {second}"] = gaps - limits.arm_clearance
        return margins


def _load_margins(
    load: Load, joints: np.ndarray, outlines: Mapping[str, np.ndarray], clearance: float
) -> dict[str, np.ndarray]:
    """It may come up to the table and to other fingers, as its tasks have it work beside both."""
    hanger = placed(load.capsules, load.poses(joints))
    lowest = (np.minimum(hanger[..., 2], hanger[..., 5]) - hanger[..., 6]).min(axis=1)
    margins = {"the hanger would hit the table": lowest + _ROUGH * load.rough}
    for name, capsules in outlines.items():
        links = capsules[:, :-2] if name == load.holder else capsules[:, :-1]
        margins[f"the hanger would come too near {name}"] = gap(hanger, links) - clearance
        if name != load.holder and not load.rough:
            margins[f"the hanger would hit the fingers of {name}"] = gap(hanger, capsules[:, -1:])
    return margins


def _require_kept(margins: Mapping[str, np.ndarray], advice: str) -> None:
    """What begins beyond a limit may come back."""
    for cause, along_the_path in margins.items():
        if along_the_path.min() < min(-_NOISE, along_the_path[0] - 1e-9):
            raise Fault(f"Refused a move, as {cause}. {advice}")


def require_finite(name: str, targets: np.ndarray) -> None:
    if not np.isfinite(targets).all():
        raise Fault(f"{name}: refused targets that are not finite: {targets}")


def _densely(paths: Paths) -> Paths:
    """The same paths, with as many points between the waypoints as their checks need."""
    longest = np.max([abs(np.diff(path, axis=0)).max(axis=1) for path in paths.values()], axis=0)
    pieces = np.ceil(longest / _CHECKED_EVERY).clip(1).astype(int)
    places = np.interp(np.arange(pieces.sum() + 1), [0, *pieces.cumsum()], range(len(pieces) + 1))
    return {name: along(path, places) for name, path in paths.items()}


def along(path: np.ndarray, places: np.ndarray | float) -> np.ndarray:
    """The points of a path (k, joints) at fractional waypoint numbers, from 0 to k - 1."""
    before = np.minimum(np.asarray(places, int), len(path) - 2)
    share = np.asarray(places - before)[..., None]
    return path[before] + share * (path[before + 1] - path[before])
