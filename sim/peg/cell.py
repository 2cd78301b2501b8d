"""The simulated `JointWorkcell` of `PegInsert-v0`."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np

from assets.errors import InputError
from sim.peg import servo
from sim.peg.cameras import Cameras
from sim.peg.progress import Progress, Situation
from sim.peg.reach import Reach
from sim.peg.world import HOLE_DEPTH, HOLE_PLACE, PEG_PLACE, TIME_STEP
from sim.shapes import Shapes
from sim.task.control import ControlTask, Options, Readings
from sim.task.peg_task import HOME

_JOINT_SPREAD, _PEG_SPREAD, _HOLE_SPREAD = 0.04, 0.003, 0.002
"""How far a start may be from home [rad] and from the marks [m], uniformly on each axis."""
_ZERO_ERRORS = np.radians([0.5, 0.5, 0.5, 0.5, 0.5, 0.0])
"""How far a joint may be from where its servo takes it to be, uniformly: the published backlash."""
_PICTURE_SIZE = (256, 192)


class PegCell:
    """One `MjData` for each env. Servo temperatures last from episode to episode."""

    version = f"mujoco-{mujoco.__version__}"

    def __init__(
        self, task: ControlTask, model: mujoco.MjModel, num_envs: int, threads: int
    ) -> None:
        self.task, self.model, self.num_envs = task, model, num_envs
        self.states = [mujoco.MjData(model) for _ in range(num_envs)]
        self.reach, self._cameras = Reach(model), Cameras(model, self.states)
        self.zero_errors = np.zeros((num_envs, 6))
        """Each joint's true angle less its servo's, throughout the episode [rad]."""
        self._threads = min(threads, num_envs)
        self._pool = ThreadPoolExecutor(self._threads)
        self._substeps = round(1 / (task.rate * TIME_STEP))
        self._tool, self._peg = model.site("tool").id, model.body("peg").id
        self._fixture = model.body("fixture").mocapid[0]
        self._progress = Progress(num_envs)
        self._noise = np.zeros((num_envs, task.max_steps + 1, 6), np.float32)
        self._steps = np.zeros(num_envs, int)
        self._angles, self._speeds, self._drives = np.zeros((3, num_envs, 6))
        self._tools, self._feet, self._axes, self._mouths = np.zeros((4, num_envs, 3))
        self._touches = np.zeros((num_envs, 2))
        self._diverged = np.zeros(num_envs, bool)
        self._temperatures = np.full((num_envs, 6), servo.ROOM_TEMPERATURE)

    def reset(self, envs: np.ndarray, seeds: np.ndarray, options: Sequence[Options]) -> None:
        if unknown := [name for each in options for name in each]:
            raise InputError(f"{self.task.env_id} has no reset options. Got {unknown[0]!r}.")
        for env, seed in zip(envs, seeds, strict=True):
            rng, state = np.random.default_rng(seed), self.states[env]
            mujoco.mj_resetData(self.model, state)
            joints = HOME + rng.uniform(-_JOINT_SPREAD, _JOINT_SPREAD, 6)
            state.qpos[self.reach.joints], state.ctrl = joints, joints + self.reach.sag(joints)
            state.joint("peg").qpos[:2] = PEG_PLACE + rng.uniform(-_PEG_SPREAD, _PEG_SPREAD, 2)
            hole = HOLE_PLACE + rng.uniform(-_HOLE_SPREAD, _HOLE_SPREAD, 2)
            state.mocap_pos[self._fixture, :2], self._mouths[env] = hole, (*hole, HOLE_DEPTH)
            self.zero_errors[env] = rng.uniform(-_ZERO_ERRORS, _ZERO_ERRORS)
            self._cameras.reset(env, rng)
            self._noise[env] = rng.standard_normal(self._noise.shape[1:], np.float32)
            mujoco.mj_forward(self.model, state)
            self._note(env)
        self._steps[envs] = 0
        self._progress.reset(envs)

    def command(self, envs: np.ndarray, actions: np.ndarray) -> np.ndarray:
        targets = servo.whole_counts(actions) + self.zero_errors[envs]
        for env, target in zip(envs.tolist(), targets, strict=True):
            self.states[env].ctrl = target
        if self._threads == 1:
            self._simulate(envs)
        else:
            list(self._pool.map(self._simulate, np.array_split(envs, self._threads)))
        self._steps[envs] += 1
        self._temperatures[envs] = servo.warmed(
            self._temperatures[envs], self._drives[envs], self._speeds[envs], 1 / self.task.rate
        )
        return self._progress.advance(envs, self.situation(envs)) | self._diverged[envs]

    def read(self, envs: np.ndarray, keys: Collection[str]) -> Readings:
        readings = {}
        if "state" in keys:
            angles = self._angles[envs] - self.zero_errors[envs]
            readings["state"] = servo.whole_counts(angles).astype(np.float32)
        if "current" in keys:
            noise = self._noise[envs, self._steps[envs] % self._noise.shape[1]]
            counts = servo.current_counts(self._drives[envs], self._speeds[envs], noise)
            readings["current"] = counts.astype(np.float32)
        if "wrist" in keys:
            height, width, _ = self.task.observation_space["wrist"].shape or ()
            readings["wrist"] = self._cameras.wrist(envs, (width, height))
        return readings

    def labels(self, envs: np.ndarray) -> Readings:
        return {"phase": self._progress.phases[envs]}

    def judge(self, envs: np.ndarray) -> Readings:
        now, success = self.situation(envs), self._progress.succeeded(envs)
        phases = np.array(self.task.phases)[self._progress.phases[envs]]
        return {
            "success": success,
            "failure": np.where(success, "", phases).astype(object),
            "fault_cause": np.where(self._diverged[envs], "diverged", "").astype(object),
            "dropped": now.fallen,
            "depth": now.depth,
        }

    def picture(self, envs: np.ndarray) -> np.ndarray:
        views = [view(envs, _PICTURE_SIZE) for view in (self._cameras.side, self._cameras.wrist)]
        return np.concatenate(views, axis=2)

    def shapes(self, env: int) -> Shapes:
        return self._cameras.shapes(env)

    def situation(self, envs: np.ndarray) -> Situation:
        jaws = (self._touches[envs] > 0).sum(axis=1)
        return Situation(
            self._tools[envs], self._feet[envs], self._axes[envs], self._mouths[envs], jaws
        )

    def temperatures(self) -> np.ndarray:
        """Of each env's servos [deg C], (num_envs, 6)."""
        return self._temperatures.copy()

    def rest(self, seconds: float) -> None:
        """Let the servos cool with their torque off."""
        self._temperatures = servo.warmed(self._temperatures, np.zeros(6), np.zeros(6), seconds)

    def _simulate(self, envs: np.ndarray) -> None:
        for env in envs.tolist():
            mujoco.mj_step(self.model, self.states[env], self._substeps)
            self._note(env)

    def _note(self, env: int) -> None:
        state, joints = self.states[env], self.reach.joints
        self._angles[env], self._speeds[env] = state.qpos[joints], state.qvel[joints]
        self._drives[env], self._touches[env] = state.actuator_force, state.sensordata
        self._tools[env], self._feet[env] = state.site_xpos[self._tool], state.xpos[self._peg]
        self._axes[env] = state.xmat[self._peg, 2::3]
        self._diverged[env] = state.warning.number.any()
