"""Inverse kinematics of the arm in a MuJoCo model."""

import mujoco
import numpy as np

from assets import so101
from sim.peg import servo
from sim.task.peg_task import HOME


class Reach:
    """With five joints the gripper always faces away from the base, but it can pitch."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        self._site = model.site("tool").id
        # The arm's joints come first, and each has one coordinate.
        self.joints = np.array([model.joint(name).id for name in so101.JOINT_NAMES])

    def tool_pose(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tool's position [m] and rotation matrix."""
        self._data.qpos[self.joints] = joints
        mujoco.mj_kinematics(self._model, self._data)
        position, rotation = self._data.site_xpos[self._site], self._data.site_xmat[self._site]
        return position.copy(), rotation.reshape(3, 3).copy()

    def solve(self, place: np.ndarray, pitch: float, point: np.ndarray) -> np.ndarray:
        """The five joints [rad] that bring `point`, in the tool frame, to `place` in the world.

        A positive `pitch` [rad] lowers the fingertips. The jaws stay level with each other.
        """
        joints, arm = HOME.copy(), self.joints[:5]
        moves, turns = np.zeros((2, 3, self._model.nv))
        for _ in range(5):
            position, rotation = self.tool_pose(joints)
            position += rotation @ point
            mujoco.mj_comPos(self._model, self._data)
            body = self._model.site_bodyid[self._site]
            mujoco.mj_jac(self._model, self._data, moves, turns, position, body)
            tilts = np.arcsin([-rotation[2, 0], rotation[2, 1]])
            jacobian = np.vstack([moves, rotation.T[[1, 0]] @ turns])[:, arm]
            errors = np.concatenate([place - position, (pitch, 0.0) - tilts])
            joints[:5] += np.linalg.lstsq(jacobian, errors)[0].clip(-0.5, 0.5)
        return joints[:5]

    def sag(self, joints: np.ndarray, press: float = 0.0) -> np.ndarray:
        """How far beyond `joints` the servos' targets must lie to carry the arm there [rad].

        With `press` [N], the tool also pushes straight down.
        """
        self.tool_pose(joints)
        mujoco.mj_comPos(self._model, self._data)
        torques, moves = np.zeros(self._model.nv), np.zeros((3, self._model.nv))
        mujoco.mj_rne(self._model, self._data, 0, torques)
        mujoco.mj_jacSite(self._model, self._data, moves, None, self._site)
        return (torques - press * moves[2])[self.joints] / servo.STIFFNESS
