"""A world with a scripted person in it, who does what `real.calibrate` asks."""

import numpy as np
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from assets.extras import import_extra
from assets.so101 import LOWER_LIMITS, UPPER_LIMITS
from real.calibrating.board import Board
from real.cell_file import CellFile
from real.drivers.camera import CameraSection
from real.drivers.gello import GelloSection
from real.drivers.ur5e import Ur5eSection
from real.emulators.world import StillWorld
from sim.task.air_task import HOME, UNCOVERED
from sim.task.camera import Camera, look_at

X_FLANGE_CAMERA = np.array([[0, -1, 0, 0.07], [1, 0, 0, 0.01], [0, 0, 1, 0.05], [0, 0, 0, 1]])
"""Of a camera on an arm."""
DEED_SECONDS = 0.5

_X_FLANGE_BOARD = np.array([[1, 0, 0, -0.12], [0, -1, 0, 0.09], [0, 0, -1, 0.19], [0, 0, 0, 1]])
_PIXELS_PER_SQUARE, _SUPERSAMPLING, _TRIES = 64, 2, 500


class RehearsalWorld(StillWorld):
    def __init__(self, cell: CellFile, seed: int = 0) -> None:
        super().__init__(cell)
        self._rng = np.random.default_rng(seed)
        self._sweeping: tuple[str, float] | None = None

    def camera(self, device: str) -> Camera:
        return look_at((0.0, -0.05, 0.62), (0.0, 0.57, 0.0), focal_length=640.0, size=(848, 480))

    def advance(self, seconds: float) -> None:
        super().advance(seconds)
        if self._sweeping is not None:
            name, start = self._sweeping
            early = self.time < start + DEED_SECONDS / 2
            self.drive(name, 1.5 * (LOWER_LIMITS if early else UPPER_LIMITS))  # Up to the stops.

    def wait(self) -> None:
        """What was asked for changes nothing here."""

    def centre(self, arm: str) -> None:
        self.drive(arm, np.append(np.zeros(5), (LOWER_LIMITS + UPPER_LIMITS)[5] / 2))

    def sweep(self, arm: str) -> None:
        self._sweeping = arm, self.time

    def cover(self, hanger: str, sensor: int | None = None) -> None:
        self.set(hanger, "infrared", UNCOVERED - 170 * (np.arange(4) == sensor))

    def match(self, gello: str, pull: float) -> None:
        section = self.cell.devices[gello]
        assert isinstance(section, GelloSection)
        share = pull if section.squeeze_to == "open" else 1.0 - pull
        self.drive(section.follows, joints := HOME + 0.6 * pull)
        self.drive(gello, np.append(joints, share * section.opening))

    def show_board(self, camera: str, arm: str, board: Board) -> None:
        """Bring the arm to a pose in which the camera sees the board."""
        view, robot = self.cell.devices[camera], self.cell.devices[arm]
        assert isinstance(view, CameraSection) and isinstance(robot, Ur5eSection)
        kinematics, X_world_fixed = robot.arm(), self.camera(camera).X_world_camera[0]
        X_flange_tool = np.linalg.inv(kinematics.frames(HOME)[6]) @ kinematics.forward(HOME)
        for _ in range(_TRIES):
            X_camera_board = self._in_view(board)
            X_world_flange = X_world_fixed @ X_camera_board @ np.linalg.inv(_X_FLANGE_BOARD)
            if view.mounted_on is not None:
                X_world_board = np.diag([1.0, -1.0, -1.0, 1.0])
                X_world_board[:2, 3] = kinematics.X_world_base[:2, 3] + (0.3, 0.3)
                X_world_flange = X_world_board @ np.linalg.inv(X_FLANGE_CAMERA @ X_camera_board)
            if np.isfinite(
                joints := kinematics.inverse(X_world_flange @ X_flange_tool, HOME)
            ).all():
                self.drive(arm, joints)
                self.set(camera, "colour", _photograph(board, X_camera_board, self.camera(camera)))
                return
        raise InputError(f"{arm} cannot reach into the view of the emulated {camera}.")

    def _in_view(self, board: Board) -> np.ndarray:
        pose, size = np.eye(4), board.square * np.array([board.columns, board.rows, 0])
        pose[:3, :3] = Rotation.from_rotvec(self._rng.uniform(-0.5, 0.5, 3)).as_matrix()
        middle = size[0] * self._rng.uniform((-0.6, -0.25, 1.7), (0.6, 0.25, 2.3))
        pose[:3, 3] = middle - pose[:3, :3] @ size / 2
        return pose


def _photograph(board: Board, X_camera_board: np.ndarray, camera: Camera) -> np.ndarray:
    cv2, large = import_extra("cv2", "robot"), camera.scaled(_SUPERSAMPLING)
    (fx, fy, cx, cy), pitch = large.intrinsics[0], board.square / _PIXELS_PER_SQUARE
    to_paper = np.array([[pitch, 0, pitch / 2], [0, pitch, pitch / 2], [0, 0, 1]])
    to_pixels = np.array([[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1]])
    warp = to_pixels @ X_camera_board[:3, [0, 1, 3]] @ to_paper
    grey = cv2.warpPerspective(board.picture(_PIXELS_PER_SQUARE), warp, large.size, borderValue=255)
    grey = cv2.resize(grey, camera.size, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
