"""The bare table, as a camera would see it."""

import numpy as np

from sim.task.camera import Camera


def table_inverse_depth(camera: Camera) -> np.ndarray:
    """1 / depth [1/m] of the plane z = 0 at each pixel, (H, W); negative above the horizon."""
    (fx, fy, cx, cy), pose = camera.intrinsics[0], camera.X_world_camera[0]
    across = (np.arange(camera.size[0]) + 0.5 - cx) / fx
    down = (np.arange(camera.size[1]) + 0.5 - cy) / fy
    descent = -(pose[2, 0] * across + pose[2, 1] * down[:, None] + pose[2, 2])
    return (descent / pose[2, 3]).astype(np.float32)


def pixel_area(camera: Camera, point: np.ndarray) -> float:
    """The area of table [m^2] in the pixel that shows the table point (x, y)."""
    depth = camera.project(np.append(point, 0.0)[None, None])[1].item()
    fx, fy = camera.intrinsics[0, :2]
    return float(depth**3 / (fx * fy * camera.X_world_camera[0, 2, 3]))


def table_pixels(camera: Camera, points: np.ndarray) -> np.ndarray:
    """The image coordinates (k, 2) of table points (k, 2)."""
    return camera.project(np.column_stack([points, np.zeros(len(points))])[None])[0][0]
