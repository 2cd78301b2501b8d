"""`--robot.type=clotheshorse_ur5e` and `clotheshorse_so101`, behind the safety layer."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from lerobot.robots import Robot, RobotConfig

from assets.errors import InputError
from assets.so101 import LOWER_LIMITS, UPPER_LIMITS
from real.calibration import Calibration
from real.cell_file import CellFile
from real.clock import Clock
from real.device import Fault
from real.drivers.camera import CameraSection
from real.lerobot_plugins.names import channel_keys
from real.lerobot_plugins.plugin import CellOptions, CellPlugin
from real.operator import Person
from real.station import Station

_FURTHEST_START = 0.8  # [rad]
_LONGEST_PAUSE = 0.5
"""After a longer one [s], as when LeRobot saves an episode, the leader may be anywhere."""


@dataclass(kw_only=True)
class CellRobotOptions(RobotConfig, CellOptions):
    fps: float = 30.0
    """How often actions come. Give the command's own."""


@RobotConfig.register_subclass("clotheshorse_ur5e")
@dataclass(kw_only=True)
class ClotheshorseUr5eConfig(CellRobotOptions):
    pass


@RobotConfig.register_subclass("clotheshorse_so101")
@dataclass(kw_only=True)
class ClotheshorseSo101Config(CellRobotOptions):
    pass


class CellRobot(CellPlugin, Robot):
    """It observes `state`, and the vectors and the cameras' colour under `[observations]`."""

    KIND: ClassVar[str]
    record_sent_action = True

    def __init__(self, config: CellRobotOptions) -> None:
        CellPlugin.__init__(self, config)
        Robot.__init__(self, config)
        if self._file.devices[self._file.state[0]].kind != self.KIND or not 1 <= config.fps <= 125:
            raise InputError(f"{self.name} needs a cell with a {self.KIND}, and fps of 1 to 125.")
        self.config = config
        # A camera that the task reads depth or masks from is named after itself.
        self._sources = {
            device if channel in ("depth", "masks") else key: (device, channel)
            for key in self._file.observations
            for device, channel in [self._file.source(key)]
        }
        self._vectors = {
            key: channel_keys(self._file, key)
            for key, (device, _) in self._sources.items()
            if not isinstance(self._file.devices[device], CameraSection)
        }
        self.cameras = {
            key: device for key, (device, _) in self._sources.items() if key not in self._vectors
        }

    @property
    def action_features(self) -> dict[str, type]:
        return {key: float for keys in self._keys.values() for key in keys}

    @property
    def observation_features(self) -> dict[str, Any]:
        features: dict[str, Any] = dict(self.action_features)
        features |= {key: float for keys in self._vectors.values() for key in keys}
        for key, device in self.cameras.items():
            section: Any = self._wiring[0].devices[device]
            width, height = section.crop[2:] if section.crop else section.size
            features[key] = height, width, 3
        return features

    def _connect(self, cell: CellFile, clock: Clock, calibration: Calibration) -> None:
        self._station = self._open.enter_context(Station(cell, clock, calibration))
        if not self._emulated:
            Person().confirm("Stand clear: the arms will follow LeRobot's actions.")
        self._station.enable()
        self._following = False

    def get_observation(self) -> dict[str, Any]:
        with self._station.guarded():
            seen = self._named({name: self._station.position(name) for name in self._keys})
            for key, (device, channel) in self._sources.items():
                sample = self._station.read(device)
                if key in self.cameras:
                    seen[key] = sample["colour"]
                else:
                    seen |= zip(self._vectors[key], sample[channel].tolist(), strict=True)
        return seen

    def send_action(self, action: dict[str, Any]) -> dict[str, Any]:
        """Returns what was sent, which is trimmed to the limits."""
        with self._station.guarded():
            if missing := [key for key in self.action_features if key not in action]:
                raise Fault(f"The action lacks {missing[0]}. It has: {', '.join(action)}.")
            scale, zero = self._units()
            targets = {
                name: np.array([float(action[key]) for key in keys]) / scale + zero
                for name, keys in self._keys.items()
            }
            if not self._following or self._station.lateness() > _LONGEST_PAUSE:
                self._approach(targets)
            sent = self._station.step(targets, 1.0 / self.config.fps, wait=False)
        return self._named({name: path[0] for name, path in sent.items()})

    def _approach(self, targets: dict[str, np.ndarray]) -> None:
        """The first target, also after a pause, is gone to slowly, and only if it is near."""
        arms = {name: arm for name, arm in self._station.guard.arms.items() if name in targets}
        for name in arms:
            if (gaps := abs(targets[name] - self._station.position(name))).max() > _FURTHEST_START:
                raise Fault(
                    f"The first {self._keys[name][gaps.argmax()]} is {np.degrees(gaps.max()):.0f} "
                    "deg from where the arm is. Bring the leader to the follower, and start again."
                )
        self._station.move_to(
            {name: targets[name].clip(arm.lower, arm.upper) for name, arm in arms.items()}
        )
        self._following = True

    def _named(self, positions: dict[str, np.ndarray]) -> dict[str, Any]:
        scale, zero = self._units()
        return {
            key: value
            for name, position in positions.items()
            for key, value in zip(
                self._keys[name], ((position - zero) * scale).tolist(), strict=True
            )
        }

    def _units(self) -> tuple[Any, Any]:
        """LeRobot's values for one of ours, and our values where LeRobot's are zero."""
        return 1.0, 0.0


class ClotheshorseUr5e(CellRobot):
    """Joints are in radians, and grippers' openings in metres."""

    config_class, name, KIND = ClotheshorseUr5eConfig, "clotheshorse_ur5e", "ur5e"


class ClotheshorseSo101(CellRobot):
    """Joints are in degrees and the gripper from 0 to 100, as LeRobot's `so101_leader` has them."""

    config_class, name, KIND = ClotheshorseSo101Config, "clotheshorse_so101", "so101"

    def _connect(self, cell: CellFile, clock: Clock, calibration: Calibration) -> None:
        if (offsets := np.degrees(self._units()[1][:5])).any():
            flag = " ".join(f"{each:g}" for each in offsets)
            print(f"Give `learning.dataset import` --zero-offsets {flag} for what is recorded.")
        super()._connect(cell, clock, calibration)

    def _units(self) -> tuple[Any, Any]:
        section: Any = self._file.devices[self._file.state[0]]
        scale = np.append(np.full(5, 180 / np.pi), 100 / (UPPER_LIMITS - LOWER_LIMITS)[5])
        return scale, np.append(section.zero_offsets, LOWER_LIMITS[5])
