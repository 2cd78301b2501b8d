"""Where a camera is, from pictures of a board while an arm carries one of the two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from assets.extras import import_extra
from real.calibrating.board import Corners
from real.drivers.stream import Lens

_LEAST_TURN = np.radians(5.0)
_LARGEST_SCALING = 0.1


@dataclass(frozen=True, eq=False)
class HandEye:
    X_mount_camera: np.ndarray
    """The camera in the frame that it is fixed in, (4, 4)."""
    errors: np.ndarray
    """The RMS distance [px] in each picture between the corners and where they should be."""
    board_scale: float
    """The board's true size over its nominal one."""


def fit_lens(views: Sequence[Corners], size: tuple[int, int]) -> Lens:
    cv2 = import_extra("cv2", "robot")
    points, pixels = [view.points for view in views], [view.pixels for view in views]
    flags = cv2.CALIB_FIX_K3  # A few views of a small board leave it wild near the edges.
    _, matrix, distortion, *_ = cv2.calibrateCamera(points, pixels, size, None, None, flags=flags)
    return Lens(tuple(matrix[[0, 1, 0, 1], [0, 1, 2, 2]]), tuple(distortion.ravel()))


def solve_hand_eye(views: Sequence[Corners], X_holder_mount: np.ndarray, lens: Lens) -> HandEye:
    """OpenCV's closed form, refined on the corners themselves.

    Args:
        X_holder_mount: For each view, the frame that the camera is fixed in, within the one that
            the board is fixed in, (n, 4, 4). One of them is the flange, and the other the world.
    """
    cv2 = import_extra("cv2", "robot")
    turns = Rotation.from_matrix(X_holder_mount[:, :3, :3])
    spread = np.linalg.svd((turns.mean().inv() * turns).as_rotvec(), compute_uv=False)
    if spread[1] / np.sqrt(len(views)) < _LEAST_TURN:
        raise InputError(
            "The poses are too much alike to place the camera. Between pictures, tilt the wrist "
            "by 15 to 30 degrees, about at least two axes."
        )
    distortion = np.array(lens.distortion)
    found = [cv2.solvePnP(each.points, each.pixels, lens.matrix, distortion)[1:] for each in views]
    rotation, position = cv2.calibrateHandEye(
        list(X_holder_mount[:, :3, :3]),
        list(X_holder_mount[:, :3, 3]),
        *zip(*found, strict=True),
        method=cv2.CALIB_HAND_EYE_PARK,
    )
    camera = np.concatenate([cv2.Rodrigues(rotation)[0], position]).ravel()
    if not np.isfinite(camera).all():
        raise InputError("The pictures do not fit the arm's poses. Is it the right arm?")
    board = _values(X_holder_mount[0] @ _pose(camera) @ _pose(np.ravel(found[0])))

    def misses(values: np.ndarray) -> list[np.ndarray]:
        poses = np.linalg.inv(X_holder_mount @ _pose(values[:6])) @ _pose(values[6:12])
        result = []
        for view, pose in zip(views, poses, strict=True):
            points = values[12] * view.points.astype(float)
            pixels = cv2.projectPoints(
                points, *_values(pose).reshape(2, 3), lens.matrix, distortion
            )
            result.append(pixels[0][:, 0] - view.pixels)
        return result

    start = np.concatenate([camera, board, [1.0]])
    best = least_squares(lambda values: np.vstack(misses(values)).ravel(), start, loss="huber").x
    if abs(best[12] - 1.0) > _LARGEST_SCALING:
        raise InputError(
            f"The board seems {best[12]:.2f} times its stated size. Measure a square and give it "
            "as --board.square, and see that neither board nor camera can slip."
        )
    errors = [np.sqrt((each**2).sum(axis=1).mean()) for each in misses(best)]
    return HandEye(_pose(best[:6]), np.array(errors), float(best[12]))


def _pose(values: np.ndarray) -> np.ndarray:
    """From a rotation vector and a position, (6,)."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_rotvec(values[:3]).as_matrix(), values[3:]
    return pose


def _values(pose: np.ndarray) -> np.ndarray:
    return np.concatenate([Rotation.from_matrix(pose[:3, :3]).as_rotvec(), pose[:3, 3]])
