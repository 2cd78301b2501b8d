"""Finds the table top in a depth camera's picture, and levels the camera's pose by it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from real.calibrating.cameras import base_keys
from real.calibrating.sitting import Measured, Sitting
from real.drivers.camera import CameraSection
from real.drivers.ur5e import Ur5eSection
from sim.task.camera import Camera, Label
from sim.task.hanger_grasp import hanger_points
from sim.task.top_down import EYE, PIXEL_PITCH, SIZE

LARGEST_OFFSET, LARGEST_TILT = 0.01, np.radians(1.0)
"""Up to here [m, rad] a depth camera may be wrong. Beyond it, the arms' bases are."""

_REACH = SIZE * PIXEL_PITCH / 2
_ON_THE_PLANE = 0.008  # [m]
_FEWEST_POINTS, _MOST_POINTS, _TRIES = 200, 5000, 100


@dataclass(frozen=True, eq=False)
class Plane:
    centre: np.ndarray
    """Its point over the middle of the policies' view [m]."""
    normal: np.ndarray
    roughness: float
    """The standard deviation of the points on it [m]."""

    @property
    def tilt(self) -> float:
        return float(np.arccos(min(self.normal[2], 1.0)))

    def levelling(self) -> np.ndarray:
        """The smallest motion (4, 4) that brings it to z = 0."""
        motion = np.eye(4)
        motion[:3, :3] = Rotation.align_vectors([(0, 0, 1)], [self.normal])[0].as_matrix()
        motion[:3, 3] = self.centre * (1, 1, 0) - motion[:3, :3] @ self.centre
        return motion


def fit_table(depth: np.ndarray, camera: Camera) -> Plane:
    """The plane that most of the points in the policies' view lie on."""
    (points,) = hanger_points(depth[None], np.full((1, *depth.shape), Label.HANGER), camera)
    points = points[abs(points[:, :2] - EYE[:2]).max(axis=1) < _REACH]
    if len(points) < _FEWEST_POINTS:
        raise InputError(
            "The camera has no depth readings round (0, 0.5) on the table. Aim it there, keep "
            "within its range, and calibrate it again."
        )
    rng = np.random.default_rng(0)
    points = rng.permutation(points)[:_MOST_POINTS]
    terms, heights = np.column_stack([points[:, :2] - EYE[:2], np.ones(len(points))]), points[:, 2]
    triples = rng.integers(len(points), size=(_TRIES, 3))
    guesses = (np.linalg.pinv(terms[triples]) @ heights[triples, None])[..., 0]
    best = guesses[(abs(guesses @ terms.T - heights) < _ON_THE_PLANE).sum(axis=1).argmax()]
    for _ in range(3):
        near = abs(terms @ best - heights) < _ON_THE_PLANE
        best = np.linalg.lstsq(terms[near], heights[near])[0]
    if near.mean() < 0.5:
        raise InputError(f"Only {near.mean():.0%} of the view is one plane. Clear the table.")
    normal = np.append(-best[:2], 1.0)
    roughness = float((terms[near] @ best - heights[near]).std())
    return Plane(np.append(EYE[:2], best[2]), normal / np.linalg.norm(normal), roughness)


def calibrate_table(sitting: Sitting, name: str | None) -> Measured:
    name, _ = sitting.choose(CameraSection, name, "--name")
    with sitting.open(name) as device:
        camera = device.camera()
        if "depth" not in device.read():
            raise InputError(f"{name} gives no depth. Choose a camera that does, depth = true.")
        sitting.ask("Clear the table, and move the arms out of the picture.", "wait")
        plane = fit_table(np.median(sitting.samples(device, "depth", 5), axis=0), camera)
    motion, offset, tilt = plane.levelling(), 1e3 * plane.centre[2], np.degrees(plane.tilt)
    if abs(plane.centre[2]) > LARGEST_OFFSET or plane.tilt > LARGEST_TILT:
        mounts = [
            f"[devices.{arm}]\n{base_keys(motion @ section.arm().X_world_base)}"
            for arm, section in sitting.cell.devices.items()
            if isinstance(section, Ur5eSection)
        ]
        print("With these bases the table would be level and at z = 0:", *mounts, sep="\n")
        raise InputError(
            f"The table is at {offset:.0f} mm and tilted by {tilt:.1f} deg, which is more than a "
            "camera errs, so nothing was saved. Correct the arms' bases in the cell file, and "
            "repeat the steps `camera` and `table`."
        )
    findings = {
        "height of the table before [mm]": offset,
        "its tilt [deg]": tilt,
        "noise of the depth [mm]": 1e3 * plane.roughness,
    }
    return Measured(name, {"X_world_camera": motion @ camera.X_world_camera[0]}, findings)
