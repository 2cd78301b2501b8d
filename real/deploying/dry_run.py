"""What a policy would do first, drawn over the camera's picture. The station is never enabled."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from assets.errors import InputError
from learning.plots import plain
from real.attended_cell import AttendedCell
from real.deploying.pipelined_policy import PipelinedPolicy
from real.deploying.primitive_rig import PointPolicy
from real.device import Fault
from real.joint_workcell import RealJointWorkcell
from real.safety import require_finite
from real.table_workcell import RealWorkcell
from sim.runs.report import Table
from sim.task.actions import action_to_points
from sim.task.collar import find_collars
from sim.task.episodes import Rules
from sim.task.gym_envs import episode_seed
from sim.task.hanger_poses import at_height
from sim.task.playing import Start


@dataclass(frozen=True, eq=False)
class Plan:
    figure: Figure
    table: Table
    objection: str
    """Why it would not be carried out, or an empty string."""


def plan_primitives(cell: RealWorkcell, rules: Rules, policy: PointPolicy, start: Start) -> Plan:
    """Where the hanger would be taken, and the two points of press-and-lift."""
    one, objection = np.arange(1), ""
    cell.lay_out(_seed(start), start.options, rules.keypoints is not None)
    cell.take_stock()
    heights, masks = cell.observe(False)
    seen = {"height": heights, "masks": masks, "stage": np.zeros(1, int)}
    seen["collar"] = find_collars(masks).astype(np.float32)
    points = action_to_points(policy(seen), seen["stage"], seen["collar"], rules.primitives)[0]
    points = at_height(points, cell.cloth_heights(one, points))
    marks = {"press": points[:1], "lift": points[1:]}
    if rules.keypoints is not None:
        try:
            grasp, left, right = rules.keypoints(*cell.hanger_clouds(one))[0]
            marks |= {"grasp": grasp[None], "left tip": left[None], "right tip": right[None]}
        except InputError as error:
            objection = str(error)
    rows = [(name, *point[0].round(3)) for name, point in marks.items()]
    table = Table("Points", ("Point", "x [m]", "y [m]", "z [m]"), rows)
    return Plan(_drawn(cell, marks), table, cell.station.fault or objection)


def plan_joints(cell: RealJointWorkcell, policy: PipelinedPolicy, *, start: Start) -> Plan:
    """The path of the fingertips through the first chunk, from where the arms stand."""
    station, objection = cell.station, ""
    cell.lay_out(_seed(start), start.options)
    cell.forget()
    actions = policy.preview(cell, _seed(start))
    require_finite("The policy", actions)
    paths = {name: [station.position(name)] for name in station.guard.arms}
    for targets in map(cell.layout.split, actions):
        for name, path in paths.items():
            last, period = path[-1], 1 / cell.task.rate
            path.append(station.guard.trim(name, targets.get(name, last), last, last, period))
    joints = {name: np.array(path) for name, path in paths.items()}
    try:
        station.guard.require_safe(joints, period)
    except Fault as fault:
        objection = str(fault)
    moved = [name for name in joints if name in station.cell.state]
    marks = {name: station.actuators[name].outline(joints[name])[:, -1, 3:6] for name in moved}
    rows = [(step, *action.round(3).tolist()) for step, action in enumerate(actions)]
    table = Table("Targets", ("Step", *cell.task.names), rows)
    return Plan(_drawn(cell, marks), table, station.fault or objection)


def _seed(start: Start) -> int:
    return episode_seed(np.random.default_rng(start.seed))


def _drawn(cell: AttendedCell, marks: Mapping[str, np.ndarray]) -> Figure:
    """Each mark is world points (k, 3). They are also shown from above, which needs no camera."""
    figure = Figure(figsize=(10, 5), layout="constrained")
    seen, above = figure.subplots(1, 2, width_ratios=(3, 2))
    seen.imshow(cell.picture(np.arange(1))[0])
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
