"""Our simulator as the world behind the emulators sees it. It runs in a process of its own."""

from dataclasses import replace
from typing import Any

import numpy as np

from assets.hanger import Hanger
from real.cell_file import CellFile
from real.tasks import PRIMITIVES_ENV, TABLE_ENVS, Layout, Positions, Shapes, control_task
from sim.control.scenes import ControlScene, scene_class
from sim.device import DeviceName
from sim.envs import from_keywords
from sim.table.labels import COVERED, is_hung
from sim.task import air_station, air_task
from sim.task.arm_paths import Pace
from sim.task.camera import Camera, head_camera
from sim.task.control import Options
from sim.task.playing import Row, Start
from sim.task.table_control import SHUT, TABLE_CONTROL, control_camera, unpack
from sim.task.workcell import Hand

type Sensed = dict[tuple[str, str], np.ndarray]
"""By device and channel."""

_ONE = np.arange(1)


def choose_scene(cell: CellFile, shapes: Shapes, *, testing: bool) -> ControlScene:
    """The test or the training scene, as the cell file's `[simulation]` has it."""
    sizes = {}
    if cell.env not in TABLE_ENVS:
        height, width, _ = control_task(cell, shapes).observation_space["wrist"].shape or ()
        in_air = cell.env == air_task.ENV_ID
        sizes = {"image_size": (height, width)} if in_air else {"wrist_size": (width, height)}
    kind = scene_class(TABLE_CONTROL.env_id if cell.env == PRIMITIVES_ENV else cell.env)
    scene = from_keywords(kind, {**sizes, **cell.simulation})
    return replace(scene.for_testing(), **cell.simulation) if testing else scene


def make_scene(cell: CellFile, *settings: Any) -> ControlledScene:
    on_table = {PRIMITIVES_ENV: PrimitivesScene, TABLE_CONTROL.env_id: TableScene}
    return on_table.get(cell.env, ControlledScene)(cell, *settings)


class ControlledScene:
    """A simulated `JointWorkcell`."""

    def __init__(
        self, cell: CellFile, shapes: Shapes, device: DeviceName, threads: int | None, testing: bool
    ) -> None:
        self._file, self._layout = cell, Layout(cell)
        self._scene, self._testing = choose_scene(cell, shapes, testing=testing), testing
        self._cell: Any = self._scene.make_cell(1, device, threads)
        self.period = 1 / self._cell.task.rate
        self._expert = self._scene.make_expert(demonstrating=False)
        self._advice: np.ndarray | None = None

    def starts(self, seed: int, count: int) -> list[Start]:
        return self._scene.starts(seed, count, testing=self._testing)

    def reset(self, seed: int, options: Options, hanger_lies: bool) -> Sensed:
        self._cell.reset(_ONE, np.array([seed]), [options])
        self._seed, self._advice, self._advised = seed, None, False
        return self._sense()

    def step(self, targets: Positions) -> tuple[Sensed, bool, Row]:
        """What is sensed after one period, whether the episode is over, and its labels."""
        space = self._cell.task.action_space
        over = self._cell.command(
            _ONE, self._layout.join(targets).clip(space.low, space.high)[None]
        )
        self._advice = None
        return self._sense(), bool(over[0]), self.labels()

    def labels(self) -> Row:
        return _first(self._cell.labels(_ONE))

    def outcome(self) -> Row:
        return _first(self._cell.judge(_ONE))

    def hanger(self) -> Hanger:
        return self._cell.setups[0].hanger

    def advice(self) -> Positions:
        """The scripted expert's targets for this step."""
        if not self._advised:
            self._expert.reset(self._cell, _ONE, np.array([self._seed]))
        if self._advice is None:
            self._advice, self._advised = self._expert.act(self._cell, _ONE)[0], True
        return self._layout.split(self._advice)

    def rest(self, seconds: float) -> Sensed:
        if hasattr(self._cell, "rest"):
            self._cell.rest(seconds)
        return self._temperatures()

    def camera(self, device: str) -> Camera:
        if (key := self._picture_of(device)) is None:
            return head_camera()
        size = self._cell.task.observation_space[key].shape[:2]
        if self._file.env == air_task.ENV_ID:
            return air_station.cameras(size)[key]
        (height, width), wrist = size, self._cell.states[0].camera("wrist")
        focal_length = height / 2 / np.tan(np.radians(self._cell.model.camera("wrist").fovy[0]) / 2)
        pose = np.eye(4)
        pose[:3] = np.column_stack([wrist.xmat.reshape(3, 3) * (1, -1, -1), wrist.xpos])
        intrinsics = np.array([[focal_length, focal_length, width / 2, height / 2]])
        return Camera(intrinsics=intrinsics, X_world_camera=pose[None], size=(width, height))

    def see(self, device: str) -> dict[str, np.ndarray]:
        key = self._picture_of(device)
        return {} if key is None else {"colour": self._cell.read(_ONE, [key])[key][0]}

    def _picture_of(self, device: str) -> str | None:
        keys = [key for key in self._file.observations if self._file.source(key)[0] == device]
        return next((key for key in keys if key in self._cell.task.observation_space.spaces), None)

    def _sense(self) -> Sensed:
        spaces = self._cell.task.observation_space.spaces
        keys = [
            key for key in self._file.observations if key in spaces and len(spaces[key].shape) == 1
        ]
        readings = _first(self._cell.read(_ONE, ["state", *keys]))
        positions = self._layout.split(readings.pop("state"))
        return {
            **{(name, "position"): each for name, each in positions.items() if len(each) > 1},
            **{self._file.source(key): value for key, value in readings.items()},
            **self._temperatures(),
        }

    def _temperatures(self) -> Sensed:
        if not hasattr(self._cell, "temperatures"):
            return {}
        return {(self._file.state[0], "temperature"): self._cell.temperatures()[0]}


class TableScene(ControlledScene):
    def hanger(self) -> Hanger:
        return self._cell.table.setups[0].hanger

    def camera(self, device: str) -> Camera:
        return control_camera()

    def see(self, device: str) -> dict[str, np.ndarray]:
        table, camera = self._cell.table, self.camera(device)
        images = table.depth_images(_ONE, camera)
        colour = table.picture(_ONE, camera)
        return {"colour": colour[0], "depth": images.depth[0], "labels": images.labels[0]}


class PrimitivesScene(TableScene):
    """The table of `HangerInsert-v0`, on which the arms are just where the emulated ones are."""

    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        self._table, self.period = self._cell.table, Pace.period

    def reset(self, seed: int, options: Options, hanger_lies: bool) -> Sensed:
        self._table.reset(_ONE, np.array([seed]), options, hanger_lies)
        return {}

    def step(self, targets: Positions) -> tuple[Sensed, bool, Row]:
        joints, closures = unpack(self._layout.join(targets)[None])
        self._table.robot.set_grippers(_ONE, closures > SHUT)
        self._table.robot.follow(_ONE, [joints], self.period)
        forces = zip(self._file.state[::2], self._table.hand_forces(_ONE)[0], strict=True)
        return {(name, "force"): force for name, force in forces}, False, {}

    def camera(self, device: str) -> Camera:
        return head_camera()

    def inspect(self, tip: Hand) -> tuple[bool, float, str]:
        coverage = float(self._table.coverage(_ONE)[0, tip])
        return coverage >= COVERED[tip], coverage, self._table.faults(_ONE)[0]

    def is_hung(self) -> bool:
        setup, simulator = self._table.setups[0], self._table.simulator
        state = simulator.positions(0), setup.hanger, simulator.body_poses()[0]
        sound = not self._table.faults(_ONE)[0]
        return sound and is_hung(setup.garment, *state, self._table.coverage(_ONE)[0])


def _first(readings: dict[str, np.ndarray]) -> Row:
    return {key: values[0] for key, values in readings.items()}
