"""Places a camera by a ChArUco board, and a second arm by that camera."""

from dataclasses import asdict

import numpy as np
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from real.calibrating.board import Board, Corners
from real.calibrating.hand_eye import HandEye, fit_lens, solve_hand_eye
from real.calibrating.sitting import Measured, Sitting
from real.drivers.camera import CameraSection
from real.drivers.stream import Lens
from real.drivers.ur5e import Ur5eSection

_LARGEST_ERROR = 0.004
"""Of the corners in any picture, as an angle [rad]: 2.6 px for a focal length of 650."""
_STILL = 0.002  # [rad]
_MISSES = 20


def calibrate_camera(
    sitting: Sitting, name: str | None, arm: str | None, board: Board, poses: int
) -> Measured:
    name, section = sitting.choose(CameraSection, name, "--name")
    fit, lens, pictures = _measure(sitting, name, section.mounted_on or arm, board, poses)
    fixed = section.mounted_on is None
    entries = {
        "size": section.size,
        "lens": asdict(lens),
        "X_world_camera": fit.X_mount_camera if fixed else None,
        "X_flange_camera": None if fixed else fit.X_mount_camera,
    }
    place = {f"position on the {'table' if fixed else 'flange'} [m]": fit.X_mount_camera[:3, 3]}
    return Measured(name, entries, place | _quality(fit), pictures)


def locate_arm(
    sitting: Sitting, name: str | None, arm: str | None, board: Board, poses: int
) -> Measured:
    """Where an arm stands, by a fixed camera that another arm has placed."""
    name, _ = sitting.choose(CameraSection, name, "--name")
    arm, section = sitting.choose(Ur5eSection, arm, "--arm")
    if (X_world_camera := sitting.open(name).calibration.X_world_camera) is None:
        raise InputError(f"{name} must be a fixed camera that the step `camera` has placed.")
    fit, _, pictures = _measure(sitting, name, arm, board, poses)
    stated = section.arm().X_world_base
    true = X_world_camera @ np.linalg.inv(fit.X_mount_camera) @ stated
    findings = {
        "distance from the stated base [mm]": 1e3 * np.linalg.norm((true - stated)[:3, 3]),
        f"write under [devices.{arm}]": base_keys(true),
    }
    return Measured(name, {}, findings | _quality(fit), pictures)


def base_keys(X_world_base: np.ndarray) -> str:
    """A pose as the lines of a cell file."""
    angles = Rotation.from_matrix(X_world_base[:3, :3]).as_euler("xyz", degrees=True)
    position = ", ".join(f"{each:.4f}" for each in X_world_base[:3, 3])
    rotation = ", ".join(f"{each:.2f}" for each in angles)
    return f'base_position = "{position} m"\nbase_rotation = "{rotation} deg"'


def _measure(
    sitting: Sitting, name: str, arm: str | None, board: Board, poses: int
) -> tuple[HandEye, Lens, list[np.ndarray]]:
    _, section = sitting.choose(CameraSection, name, "--name")
    if section.mounted_on and not isinstance(sitting.cell.devices.get(str(arm)), Ur5eSection):
        raise InputError(f"{name} rides on {arm}, which is no UR5e. Policies need no pose of it.")
    arm, arm_section = sitting.choose(Ur5eSection, arm, "--arm")
    where = "Lay the board on the table" if section.mounted_on else f"Fix the board to {arm}'s hand"
    sitting.ask(f"{where}, so that it cannot slip, and put {arm} into freedrive.", "wait")
    views: list[Corners] = []
    flanges, pictures, trouble = [], [], ""
    with sitting.open(name, calibrated=False) as camera, sitting.open(arm) as robot:
        for _ in range(poses + _MISSES):
            request = f"Pose {len(views) + 1} of {poses}: show {name} the board from a new angle."
            sitting.ask(trouble + request, "show_board", name, arm, board)
            joints, colour = sitting.samples(robot, "position", 6), camera.uncropped()["colour"]
            if np.ptp(joints, axis=0).max() > _STILL:
                trouble = "The arm was moving. "
            elif (corners := board.find(colour)) is None:
                trouble = "Too little of the board showed. "
            else:
                trouble = ""
                views.append(corners)
                flanges.append(arm_section.arm().frames(joints[-1])[6])
                pictures.append(_marked(colour, corners))
            if len(views) == poses:
                break
        else:
            raise InputError(f"{trouble}Check the light, the focus and the flags under --board.")
        lens = camera.lens or fit_lens(views, section.size)
    mounts = np.array(flanges) if section.mounted_on else np.linalg.inv(flanges)
    fit = solve_hand_eye(views, mounts, lens)
    if fit.errors.max() > _LARGEST_ERROR * lens.intrinsics[0]:
        raise InputError(
            f"The corners in pose {fit.errors.argmax() + 1} are {fit.errors.max():.1f} px from "
            "where they should be, so nothing was saved. See that the board is flat, that neither "
            f"it nor the camera slipped, and that the arm was {arm}."
        )
    return fit, lens, pictures


def _quality(fit: HandEye) -> dict[str, float]:
    return {
        "mean error of the corners [px]": float(fit.errors.mean()),
        "size of the board over its stated one": fit.board_scale,
    }


def _marked(colour: np.ndarray, corners: Corners) -> np.ndarray:
    marked = colour.copy()
    for column, row in np.rint(corners.pixels).astype(int):
        marked[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4] = (255, 0, 0)
    return marked
