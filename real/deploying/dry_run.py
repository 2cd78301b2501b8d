"""What a policy would do first, drawn over the camera's picture. The station is never enabled."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from assets.errors import InputError
from learning.plots import plain
from real.attended_cell import AttendedCell
from real.deploying.pipelined_policy import PipelinedPolicy
from real.deploying.primitive_rig import PointPolicy
from real.device import Fault
from real.joint_workcell import RealJointWorkcell
from real.safety import APPROACH_PERIOD, require_finite
from real.station import Station
from real.table_workcell import RealWorkcell
from real.tasks import Positions
from sim.runs.report import Table
from sim.task.actions import action_to_points
from sim.task.arm_hands import ArmHands
from sim.task.arm_paths import Pace
from sim.task.collar import find_collars
from sim.task.episodes import Rules
from sim.task.gym_envs import episode_seed
from sim.task.hanger_poses import at_height
from sim.task.pick_up import pick_up
from sim.task.playing import Start
from sim.task.primitives import PRIMITIVES
from sim.task.workcell import Move, Workcell

_ONE = np.arange(1)


@dataclass(frozen=True, eq=False)
class Plan:
    figure: Figure
    table: Table
    objection: str
    """Why it would not be carried out, or an empty string."""


class _OnPaper:
    """The table's cell and its arms' driver, whose moves are planned and checked but not made.

    The cloth stays as it was seen, and never pulls, so each hand goes as far as it may.
    """

    num_envs = 1

    def __init__(self, cell: RealWorkcell, holding: bool) -> None:
        self.hanger, self.cloth_heights = cell.hanger, cell.cloth_heights
        self.hanger_clouds, self.take_hanger = cell.hanger_clouds, cell.take_hanger
        self._cell, self._joints = cell, cell.arms.pair.parked
        self.as_cell = cast(Workcell, self)
        self.arms = ArmHands(cell.arms.pair, self, self.as_cell, cell.arms.pace)
        self.arms.reset(_ONE, holding)

    def move(self, envs: np.ndarray, move: Move) -> None:
        self.arms.move(envs, move)

    def hanger_poses(self, envs: np.ndarray) -> np.ndarray:
        last = self.arms.hanger_poses[envs]
        return last if np.isfinite(last).all() else self._cell.hanger_poses(envs)

    def hand_forces(self, envs: np.ndarray) -> np.ndarray:
        return np.zeros((len(envs), 2, 3))

    def joints(self, envs: np.ndarray) -> np.ndarray:
        return self._joints[None]

    def set_grippers(self, envs: np.ndarray, closed: np.ndarray) -> None:
        pass

    def follow(self, envs: np.ndarray, waypoints: Sequence[np.ndarray]) -> None:
        station, arms = self._cell.station, self._cell.station.cell.state[::2]
        starts = _positions(station) | dict(zip(arms, self._joints, strict=True))
        paths = dict(zip(arms, waypoints[0].swapaxes(0, 1), strict=True))
        station.checked(starts, paths, Pace.period)
        self._joints = waypoints[0][-1]


def plan_primitives(cell: RealWorkcell, rules: Rules, policy: PointPolicy, start: Start) -> Plan:
    """Where the hanger would be taken, and the two points of press-and-lift."""
    hanger_lies, objections = rules.keypoints is not None, list[str]()
    cell.lay_out(_seed(start), start.options, hanger_lies)
    cell.take_stock()
    heights, masks = cell.observe(False)
    seen = {"height": heights, "masks": masks, "stage": np.zeros(1, int)}
    seen["collar"] = find_collars(masks).astype(np.float32)
    points = action_to_points(policy(seen), seen["stage"], seen["collar"], rules.primitives)
    on_the_cloth = at_height(points[0], cell.cloth_heights(_ONE, points[0]))
    marks = {"press": on_the_cloth[:1], "lift": on_the_cloth[1:]}
    with _noting(objections, "On the way to the start"):
        _check_approach(cell, hanger_lies)
    paper = _OnPaper(cell, holding=not hanger_lies)
    with _noting(objections, "In the pick-up and press-and-lift"):
        if rules.keypoints is not None:
            keypoints = rules.keypoints(*cell.hanger_clouds(_ONE))
            marks |= zip(("grasp", "left tip", "right tip"), keypoints[0, :, None], strict=True)
            if pick_up(paper.as_cell, _ONE, lambda *_: keypoints)[0]:
                raise Fault("the hanger's keypoints give no grasp.")
        yaws, primitives = seen["collar"][:, 2].astype(float), PRIMITIVES[rules.primitives]
        causes = primitives.run(paper.as_cell, _ONE, 0, points, yaws, lambda _: np.zeros(1, bool))
        if cause := paper.arms.faults[0] or causes[0]:
            raise Fault(f"{cause}. Move the garment or the hanger, or check the arms' bases.")
    rows = [(name, *point[0].round(3)) for name, point in marks.items()]
    table = Table("Points", ("Point", "x [m]", "y [m]", "z [m]"), rows)
    return Plan(_drawn(cell, marks), table, cell.station.fault or " ".join(objections))


def plan_joints(cell: RealJointWorkcell, policy: PipelinedPolicy, *, start: Start) -> Plan:
    """The path of the fingertips through the first chunk, from where the arms stand."""
    station, objections, period = cell.station, list[str](), 1 / cell.task.rate
    cell.lay_out(_seed(start), start.options)
    cell.forget()
    actions = policy.preview(cell, _seed(start))
    require_finite("The policy", actions)
    with _noting(objections, "On the way to the start"):
        _check_approach(cell, False)
    places = [_positions(station)]
    for targets in map(cell.layout.split, actions):
        places.append(last := dict(places[-1]))
        for name, target in targets.items():
            last[name] = station.guard.trim(name, target, last[name], last[name], period)
    with _noting(objections, "In the first chunk"):
        for before, after in pairwise(places):
            station.checked(before, {name: each[None] for name, each in after.items()}, period)
    marks = {
        name: arm.outline(np.array([each[name] for each in places]))[:, -1, 3:6]
        for name, arm in station.guard.arms.items()
        if name in station.cell.state
    }
    rows = [(step, *action.round(3).tolist()) for step, action in enumerate(actions)]
    table = Table("Targets", ("Step", *cell.task.names), rows)
    return Plan(_drawn(cell, marks), table, station.fault or " ".join(objections))


@contextmanager
def _noting(objections: list[str], where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        objections.append(f"{where}: {error}")


def _positions(station: Station) -> Positions:
    return {name: station.position(name) for name in station.actuators}


def _check_approach(cell: AttendedCell, hanger_lies: bool) -> None:
    station, positions = cell.station, _positions(cell.station)
    paths = station.guard.approach(positions, cell.layout.starts(hanger_lies))
    station.checked(positions, paths, APPROACH_PERIOD)


def _seed(start: Start) -> int:
    return episode_seed(np.random.default_rng(start.seed))


def _drawn(cell: AttendedCell, marks: Mapping[str, np.ndarray]) -> Figure:
    """Each mark is world points (k, 3). They are also shown from above, which needs no camera."""
    figure = Figure(figsize=(10, 5), layout="constrained")
    seen, above = figure.subplots(1, 2, width_ratios=(3, 2))
    seen.imshow(cell.picture(_ONE)[0])
    seen.set(title=plain(cell.overview.name), xticks=[], yticks=[])
    above.set(title="From above", xlabel="x [m]", ylabel="y [m]")
    above.set_aspect("equal", adjustable="datalim")
    for name, points in marks.items():
        above.plot(*points[:, :2].T, "o-", label=plain(name))
    above.legend()
    try:
        camera = cell.overview.camera()
    except Fault:
        seen.set_xlabel("Calibrate this camera's pose to see the plan over its picture.")
        return figure
    for points in marks.values():
        pixels, depths = camera.project(points[None])
        seen.plot(*(pixels[depths > 0] - 0.5).T, "o-", mec="white", scalex=False, scaley=False)
    return figure
