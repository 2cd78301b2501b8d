"""The simulated `JointWorkcell` of in-air insertion."""

from collections.abc import Collection, Sequence
from typing import get_args

import numpy as np

from assets.errors import require_choice
from assets.hanger import Hanger
from sim.air import collar
from sim.air.legs import leg_point
from sim.air.outfits import Outfits
from sim.air.progress import Ending, Moment, Progress
from sim.air.scene import AirScene
from sim.air.senses import Senses, robot_capsules
from sim.air.starts import hang_shirts, miss_the_collar
from sim.mirror import SOLVER_VERSION, fault_causes
from sim.physics.simulator import Simulator
from sim.shapes import Shapes, hanging_shapes
from sim.table.starts import AIR_DRAG
from sim.task.air_station import GRIP, HANGER_ARM, HOOK_GRASP, X_TOOL_HANGER, clearance
from sim.task.air_task import CAMERAS, FOLLOWED, HOME, LARGEST_STEP, SENSORS, EpisodeType
from sim.task.arm_pair import placed, stacked_capsules
from sim.task.control import Options, Readings
from sim.task.hanging import HANGING_SECONDS
from sim.task.workcell import Grip
from sim.wardrobe import Setup

_GRIPPER_SPEED = 0.115
_LETTING_GO = 0.015
"""The opening [m] at which the shirt falls out."""
_CLEAR_OF_THE_TABLE = 0.02
_LIFTED = np.cos(np.radians(60.0))
"""The hanger has been lifted when its stem points up by this much."""


class AirCell:
    """Its arrays have a row for each env. All but `states` are privileged."""

    version = SOLVER_VERSION

    def __init__(self, num_envs: int, scene: AirScene) -> None:
        self.num_envs, self.scene, self.task = num_envs, scene, scene.task
        self.simulator = Simulator(num_envs)
        self.senses = Senses(self.simulator, scene.image_size)
        self.setups: dict[int, Setup] = {}
        self.progress: dict[int, Progress] = {}
        self.states = np.zeros((num_envs, len(self.task.names)))
        self.X_world_hanger = np.tile(np.eye(4), (num_envs, 1, 1))
        self.tips = np.zeros((num_envs, 2, 3))
        """Of the first and the second leg, in the hanger's frame [m]."""
        self.collars = np.zeros((num_envs, collar.POINTS, 3))
        self.inside = np.zeros((num_envs, 2, 2), bool)
        """Whether the middle and the tip of the first and of the second leg are in the shirt."""
        self._outfits = Outfits(scene)
        self._paths = np.zeros((num_envs, 9, 3))
        self._steps = np.zeros(num_envs, int)
        self._types = np.full(num_envs, "", object)

    def reset(self, envs: np.ndarray, seeds: np.ndarray, options: Sequence[Options]) -> None:
        """The options are `type`, and `covered`, which names sensors to keep a finger on."""
        kinds, covered = zip(*map(self._read_options, options), strict=True)
        types = np.array(kinds, object)
        setups = [self._outfits.draw(seed) for seed in seeds]
        self.simulator.reserve(max(len(setup.mesh.vertices) for setup in setups))
        hang_shirts(self.simulator, envs, setups)
        self.states[envs], self._steps[envs], self._types[envs] = np.append(HOME, 0.0), 0, types
        if len(missed := np.flatnonzero(np.isin(types, ("II", "III")))):
            chosen = [setups[row] for row in missed]
            self.states[envs[missed], :6] = miss_the_collar(self.simulator, envs[missed], chosen)
        for env, setup, kind in zip(envs.tolist(), setups, types, strict=True):
            self.setups[env], self.tips[env] = setup, setup.hanger.tips
            self._paths[env] = _path_along(setup.hanger)
            self.progress[env] = Progress(self.scene.patience, first_only=kind in ("III", "IV"))
        self.senses.show(envs, self.setups, np.array(covered))
        self.X_world_hanger[envs] = HANGER_ARM.forward(self.states[envs, :6]) @ X_TOOL_HANGER
        self._survey(envs)

    def command(self, envs: np.ndarray, actions: np.ndarray) -> np.ndarray:
        period, errors = 1.0 / self.task.rate, actions - self.states[envs]
        self.states[envs, :6] += FOLLOWED * errors[:, :6].clip(-LARGEST_STEP, LARGEST_STEP)
        self.states[envs, 6] += errors[:, 6].clip(-_GRIPPER_SPEED * period, _GRIPPER_SPEED * period)
        self.X_world_hanger[envs] = HANGER_ARM.forward(self.states[envs, :6]) @ X_TOOL_HANGER
        opened, poses = self.states[envs, 6] > _LETTING_GO, self.X_world_hanger[envs]
        grasp = np.outer(opened, (Grip.OPEN, 0))
        self.simulator.advance(period, envs, grasp=grasp, X_world_body=poses, air_drag=AIR_DRAG)
        self._steps[envs] += 1
        self._survey(envs)

        hangers = placed(stacked_capsules([self.setups[env].hanger for env in envs]), poses)
        collided = clearance(self.states[envs, :6], hangers) < 0.0
        tips = self._in_the_world(envs, self.tips[envs])
        for row, env in enumerate(envs):
            first_in, second_in = self.inside[env].all(axis=1)
            moment = Moment(
                time=self._steps[env] * period,
                tips=tips[row],
                first_in=first_in,
                second_in=second_in and tips[row, 1, 0] > GRIP[0],
                lifted=poses[row, 2, 1] > _LIFTED,
                collided=collided[row],
                held=(self.simulator.holders(env) == 0).any(),
                opened=opened[row],
            )
            self.progress[env].update(moment)
        ended = np.array([self.progress[env].ending is not None for env in envs])
        return ended | (self.simulator.faults(envs) != 0)

    def read(self, envs: np.ndarray, keys: Collection[str]) -> Readings:
        cameras = [key for key in keys if key in CAMERAS]
        readings = self.senses.views(cameras, envs, self.X_world_hanger, self.states[envs])
        if "infrared" in keys:
            readings["infrared"] = self.senses.infrared(
                envs, self.X_world_hanger, self._steps[envs]
            )
        readings["state"] = self.states[envs].astype(np.float32)
        return {key: readings[key] for key in keys}

    def labels(self, envs: np.ndarray) -> Readings:
        return {"phase": np.array([self.progress[env].phase for env in envs], np.int8)}

    def judge(self, envs: np.ndarray) -> Readings:
        """A shirt that has been released is first left to hang, with the arm still."""
        progress = [self.progress[env] for env in envs]
        endings = np.array([each.ending for each in progress])
        success, released = endings == Ending.INSERTED, endings == Ending.RELEASED
        if (hanging := released & self.inside[envs, :, 1].all(axis=1)).any():
            success[hanging] = self._stays_hung(envs[hanging])
        faults = fault_causes(self.simulator.faults(envs), self.simulator.crossings(envs))
        faults[endings == Ending.COLLIDED] = "rigid parts collided"
        success &= faults == ""
        return {
            "success": success,
            "s1": np.array([each.first_inserted is not None for each in progress]),
            "empty_lift": np.array([each.empty_lift for each in progress]),
            "failure": np.where(success, "", [each.failure() for each in progress]).astype(object),
            "fault_cause": faults,
            "type": self._types[envs],
            "garment": np.array([self.setups[env].garment.name for env in envs], object),
            "hanger": np.array([self.setups[env].hanger.name for env in envs], object),
        }

    def picture(self, envs: np.ndarray) -> np.ndarray:
        views = self.senses.views(["spectator"], envs, self.X_world_hanger, self.states[envs])
        return views["spectator"]

    def shapes(self, env: int) -> Shapes:
        positions, robot = self.simulator.positions(env), robot_capsules(self.states[[env]])[0]
        return hanging_shapes(self.setups[env], positions, self.X_world_hanger[env], robot)

    def _read_options(self, options: Options) -> tuple[str, np.ndarray]:
        for name in options:
            require_choice("reset option", name, ("type", "covered", "reset_mask"))
        kind, covered = options.get("type", self.scene.type or "I"), options.get("covered", ())
        require_choice("type", kind, get_args(EpisodeType))
        for name in [covered] if isinstance(covered, str) else covered:
            require_choice("sensor", name, SENSORS)
        return kind, np.isin(SENSORS, list(np.atleast_1d(covered)))

    def _survey(self, envs: np.ndarray) -> None:
        for env in envs:
            self.collars[env] = collar.trace(
                self.setups[env].garment, self.simulator.positions(env)
            )
        paths = self._in_the_world(envs, self._paths[envs])
        self.inside[envs] = collar.gone_through(self.collars[envs], paths)[:, [[2, 3], [6, 7]]]

    def _in_the_world(self, envs: np.ndarray, points: np.ndarray) -> np.ndarray:
        poses = self.X_world_hanger[envs]
        return points @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]

    def _stays_hung(self, envs: np.ndarray) -> list[bool]:
        poses, setups = self.X_world_hanger[envs], [self.setups[env] for env in envs]
        self.simulator.advance(HANGING_SECONDS, envs, X_world_body=poses, air_drag=AIR_DRAG)
        self._survey(envs)
        hung = []
        for env, setup, pose in zip(envs, setups, poses, strict=True):
            cloth = self.simulator.positions(env)
            left, right = (cloth[list(setup.garment.neck_sides)] - pose[:3, 3]) @ pose[:3, 0]
            on_both_legs = self.inside[env, :, 1].all() and left < 0.0 < right
            hung.append(bool(on_both_legs and cloth[:, 2].min() > _CLEAR_OF_THE_TABLE))
        return hung


def _path_along(hanger: Hanger) -> np.ndarray:
    """From the gripper's housing to the hook, down the stem, and along both legs, (9, 3) [m]."""
    first, apex, second = (leg_point(hanger, place)[0] for place in (-0.5, 0.05, 0.5))
    apex[0], housing, (left, right) = 0.0, HOOK_GRASP + np.array([0.0, 0.0, 0.2]), hanger.tips
    return np.array([housing, HOOK_GRASP, apex, first, left, first, apex, second, right])
