"""The `Workcell` on hardware: two UR5e arms and a camera over a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from assets.hanger import Hanger
from real.attended_cell import AttendedCell
from real.operator import Operator
from real.perception.table import TablePerception
from real.released_hanger import find_released
from real.remote import Remote
from real.start_pictures import StartPictures
from real.station import Station
from sim.device import DeviceName, start_device
from sim.task.arm_hands import ArmHands
from sim.task.arm_pair import HANGING_PLACES
from sim.task.arm_paths import Pace
from sim.task.arm_planner import NOBODY
from sim.task.hanger_grasp import hanger_frames
from sim.task.hanger_poses import hanging_poses, to_world
from sim.task.hanging import lift_and_wait
from sim.task.top_down import EYE, MASKS, PIXEL_PITCH, pixel_to_world
from sim.task.workcell import Hand, Move, Verdict

_HANGING_HEIGHT = 1.0
"""How high [m] the garment is held up for the verdict."""


def start_perception(station: Station, device: DeviceName, threads: int | None) -> Remote:
    """A `TablePerception` for the cell's camera, where its models cannot hold up the servo loop."""
    settings = station.cell.perception, station.camera_of("height").camera()
    return Remote(f"{__name__}:_perception", device, threads, *settings)


def _perception(device: DeviceName, threads: int | None, *settings: Any) -> TablePerception:
    start_device(device, threads)
    return TablePerception(*settings)


class ArmDrivers:
    """The `ArmDriver` of a station."""

    def __init__(self, cell: AttendedCell) -> None:
        self._cell, self._station = cell, cell.station
        self._arms, self._grippers = cell.station.cell.state[::2], cell.station.cell.state[1::2]
        self._closed = np.zeros(2, bool)
        self._unloaded = np.zeros((2, 3))

    def restart(self, closed: np.ndarray) -> None:
        self._closed = closed.copy()

    def joints(self, envs: np.ndarray) -> np.ndarray:
        return np.array([[self._station.position(name) for name in self._arms]])

    def forces(self) -> np.ndarray:
        """On each tool [N] (2, 3), less what its sensor read just before the gripper closed."""
        return np.array([self._station.read(name)["force"] for name in self._arms]) - self._unloaded

    def set_grippers(self, envs: np.ndarray, closed: np.ndarray) -> None:
        if (changed := closed[0] != self._closed).any():
            with self._cell.noting_faults():
                self._unloaded += self.forces() * (changed & closed[0])[:, None]
                self._closed, openings = closed[0].copy(), self._cell.layout.openings
                wanted = zip(self._grippers, self._closed, strict=True)
                self._station.set_grippers(
                    {name: openings[name] * (not shut) for name, shut in wanted}
                )

    def follow(self, envs: np.ndarray, waypoints: Sequence[np.ndarray]) -> None:
        with self._cell.noting_faults():
            paths = dict(zip(self._arms, waypoints[0].swapaxes(0, 1), strict=True))
            self._station.follow(paths, Pace.period)


class RealWorkcell(AttendedCell):
    """After a fault it is still and blind, and the primitive's verdict has the cause."""

    def __init__(
        self,
        station: Station,
        operator: Operator,
        perception: Any,
        hanger: Hanger,
        pictures: StartPictures | None = None,
    ) -> None:
        """`perception` has the methods of `TablePerception`."""
        super().__init__(station, operator, pictures)
        self._perception, self._own_hanger, self._hanger = perception, hanger, hanger
        self._camera = station.cell.source("height")[0]
        self._drivers = ArmDrivers(self)
        speed = min(station.guard.speed(name).min() for name in station.cell.state[::2])
        self.arms = ArmHands(self.layout.pair(), self._drivers, self, Pace(joint_speed=speed))
        self._lying: np.ndarray | None = None
        # The models load now, before anything moves.
        self._view = perception.look(station.read(self._camera))
        self._view_is_current = False

    def reset(
        self, envs: np.ndarray, seeds: np.ndarray, options: Mapping[str, Any], hanger_lies: bool
    ) -> None:
        self.begin(int(seeds[0]), options, hanger_lies)
        self.take_stock()
        self._drivers.restart(np.array([False, not hanger_lies]))
        self.arms.reset(envs, holding=not hanger_lies)

    def take_stock(self) -> None:
        """A new start has been laid out."""
        self._hanger = self.operator.hanger() or self._own_hanger
        self._lying, self._view_is_current = None, False

    def hanger_clouds(self, envs: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        cloud = np.zeros((0, 3))
        with self.noting_faults():
            cloud = self._perception.hanger_cloud(self.station.read(self._camera))
        return [cloud], self.station.camera_of("height").camera().X_world_camera[:, :3, 3]

    def take_hanger(self, env: int, keypoints: np.ndarray) -> bool:
        self._lying = hanger_frames(keypoints[None])
        tips = to_world(keypoints[1:], np.linalg.inv(self._lying[0]))
        self._hanger = replace(self._hanger, tips=tips.astype(np.float32))
        return True

    def move(self, envs: np.ndarray, move: Move) -> None:
        if len(envs) and self.station.fault is None:
            self.arms.move(envs, move)
            self._view_is_current = False
            if self.arms.holders[0] != NOBODY:
                self._lying = None

    def observe(self, as_torch: bool) -> tuple[Any, Any]:
        if not self._view_is_current:
            self._view = np.zeros_like(self._view[0]), np.zeros_like(self._view[1])
            with self.noting_faults():
                self._view = self._perception.look(self.station.read(self._camera))
            self._view_is_current = True
        heights, masks = (each[None].copy() for each in self._view)
        if not as_torch:
            return heights, masks
        import torch

        return torch.from_numpy(heights), torch.from_numpy(masks)

    def masks(self, envs: np.ndarray) -> np.ndarray:
        return self.observe(False)[1][envs]

    def hand_forces(self, envs: np.ndarray) -> np.ndarray:
        forces = np.zeros((1, 2, 3))
        with self.noting_faults():
            forces[0] = self._drivers.forces()
        return forces[envs]

    def hanger(self, env: int) -> Hanger:
        return self._hanger

    def hanger_poses(self, envs: np.ndarray) -> np.ndarray:
        """One that was let go of is looked for once, as it slides by up to 3 cm."""
        last = self.arms.hanger_poses[:1]
        if self._lying is None and self.arms.holders[0] == NOBODY and np.isfinite(last).all():
            self._lying = find_released(self._hanger, last[0], self.hanger_clouds(envs)[0][0])[None]
        return (last if self._lying is None else self._lying)[envs]

    def cloth_heights(self, envs: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """As last seen, since the arms hide the garment while they work."""
        heights, masks = self._view
        rows, columns = np.nonzero(masks[MASKS.index("garment")])
        tops, on_table = (
            heights[rows, columns],
            pixel_to_world(np.column_stack([columns, rows]) + 0.5),
        )
        places = EYE[:2] + (on_table - EYE[:2]) * (1 - tops[:, None] / EYE[2])
        near = np.linalg.norm(places - xy[:, None], axis=2) < PIXEL_PITCH
        return np.where(near, tops, 0.0).max(axis=1, initial=0.0)

    def faults(self, envs: np.ndarray) -> np.ndarray:
        return np.full(len(envs), self.station.fault or self.arms.faults[0], object)

    def judge(self, envs: np.ndarray, tip: Hand) -> Verdict:
        """The operator looks at the tip. A garment on the right one is then held up."""
        inserted, coverage, seen, hung = False, np.nan, "", False
        if not self.faults(envs)[0]:
            inserted, coverage, seen = self.operator.inspect(tip)
        if inserted and not seen and tip == Hand.RIGHT:
            carrier = self.arms.holders[0]
            poses = hanging_poses(1, _HANGING_HEIGHT, place=HANGING_PLACES[carrier])
            lift_and_wait(self, envs, carrier, poses)
            hung = not self.faults(envs)[0] and self.operator.is_hung()
        return Verdict(
            inserted=np.array([inserted]),
            hung=np.array([hung]),
            faults=np.array([self.faults(envs)[0] or seen], object),
            coverage=np.array([coverage]),
        )
