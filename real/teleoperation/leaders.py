"""The policy that is a person: its actions are the positions of the cell's leaders."""

from collections.abc import Callable, Mapping

import numpy as np

from assets.errors import InputError
from real.cell_file import CellFile
from real.clock import Clock
from real.drivers.leader import Leader, LeaderSection
from real.tasks import Layout
from sim.task.control import JointWorkcell

NEAR = 0.25
"""An episode starts once each leader is this near to its follower: in radians, or as a share of a
gripper's travel."""
RAMP_SECONDS = 1.0
"""In which the gap that is left then closes."""

_ADVISE_EVERY, _PATIENCE = 0.5, 180.0  # [s]
_FOLLOWERS = {"gello": ("ur5e", "gripper"), "so101-leader": ("so101",)}


def choose_leaders(cell: CellFile, *, needed: bool = True) -> dict[str, LeaderSection]:
    """The cell's leaders. If they are `needed`, each device of `state` must have just one."""
    leaders = {name: each for name, each in cell.devices.items() if isinstance(each, LeaderSection)}
    kinds = {name: each.kind for name, each in cell.devices.items()}
    kinds |= dict.fromkeys(Layout(cell).openings, "gripper")
    for name, leader in leaders.items():
        for follower, kind in zip(leader.drives, _FOLLOWERS[leader.kind], strict=False):
            if follower not in cell.state or kinds[follower] != kind:
                raise InputError(
                    f"{cell.path}: devices.{name} commands {follower!r}, which must be a {kind} "
                    f"among those of state: {', '.join(cell.state)}."
                )
    driven = [follower for leader in leaders.values() for follower in leader.drives]
    for follower in cell.state if needed else ():
        if driven.count(follower) != 1:
            raise InputError(
                f"{cell.path}: {follower} needs one leader, and has {driven.count(follower)}. Add "
                "a device of kind gello or so101-leader, and name it as `follows` or `gripper`."
            )
    return leaders


class LeaderPolicy:
    """The follower stands still until the leader has been brought to it."""

    period = 1

    def __init__(
        self,
        cell: CellFile,
        leaders: Mapping[str, Leader],
        clock: Clock,
        on_arrival: Callable[[], None],
    ) -> None:
        self._on_arrival = on_arrival
        self._layout, self._leaders, self._clock = Layout(cell), leaders, clock

    def reset(self, cell: JointWorkcell, envs: np.ndarray, seeds: np.ndarray) -> None:
        state, space = cell.read(envs, ["state"])["state"][0], cell.task.action_space
        near, deadline = (
            NEAR * np.minimum(space.high - space.low, 1.0),
            self._clock.now() + _PATIENCE,
        )
        while True:
            for leader in self._leaders.values():
                leader.align(self._layout.split(state)[leader.section.follows])
            self._gap, self._steps = state - self._wish(), 0
            if not len(far := np.flatnonzero(abs(self._gap) > near)):
                break
            advice = ", ".join(f"{cell.task.names[at]} {self._gap[at]:+.2f}" for at in far)
            if self._clock.now() > deadline:
                raise InputError(f"The leader stayed away ({advice}). Calibrate it again.")
            print(f"Bring the leader to the follower: {advice}", flush=True)
            self._clock.sleep(_ADVISE_EVERY)
        self._on_arrival()
        print("Recording.", flush=True)

    def act(self, cell: JointWorkcell, envs: np.ndarray) -> np.ndarray:
        self._steps += 1
        left = max(1.0 - self._steps / (RAMP_SECONDS * cell.task.rate), 0.0)
        space = cell.task.action_space
        return (self._wish() + left * self._gap).clip(space.low, space.high)[None]

    def _wish(self) -> np.ndarray:
        positions: dict[str, np.ndarray] = {}
        for leader in self._leaders.values():
            parts = np.split(leader.read()["position"], [6])
            positions |= dict(zip(leader.section.drives, parts, strict=False))
        return self._layout.join(positions)
