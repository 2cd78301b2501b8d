"""Depth, label and colour pictures from any camera, as numpy arrays."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd
from numpy.typing import ArrayLike

from assets.errors import InputError
from sim.sensors.arrays import Bytes3, Floats3, Ints3, chunks
from sim.sensors.draft import shade_draft
from sim.sensors.lighting import KEY_LIGHT
from sim.sensors.raster import ZBuffer
from sim.sensors.scene import Scene
from sim.sensors.shading import shade
from sim.shapes import CLOTH_COLOUR
from sim.task.camera import Camera


@dataclass(frozen=True, eq=False)
class DepthImages:
    """What a depth camera with perfect segmentation sees."""

    depth: np.ndarray
    """Distance along the optical axis [m], 0 where there is nothing, float32 (n, height, width)."""
    labels: np.ndarray
    """Values of `Label`, uint8 (n, height, width)."""


def render_depth(
    scene: Scene, envs: np.ndarray, X_world_hanger: np.ndarray, camera: Camera
) -> DepthImages:
    """Depth and labels of each of `envs`.

    `X_world_hanger` (len(scene), 4, 4) covers the whole scene; `camera` has 1 or len(envs) rows.
    """
    envs = scene.check_envs(envs)
    poses, camera = scene.hanger_poses(envs, X_world_hanger), camera.broadcast(len(envs))
    shape = (len(envs), camera.size[1], camera.size[0])
    images = DepthImages(np.empty(shape, np.float32), np.empty(shape, np.uint8))
    for rows in chunks(len(envs), camera.size):
        depth, labels = ZBuffer(scene, envs[rows], poses[rows], camera[rows]).resolve()
        _download(depth, labels, images.depth[rows], images.labels[rows])
    return images


def render_colour(
    scene: Scene,
    envs: np.ndarray,
    X_world_hanger: np.ndarray,
    camera: Camera,
    *,
    garment_colours: ArrayLike = CLOTH_COLOUR,
    supersampling: int = 1,
    draft: bool = False,
) -> np.ndarray:
    """Shaded RGB pictures, uint8 (n, height, width, 3), of the same views as `render_depth`.

    `garment_colours` is RGB from 0 to 1, (3,) or (len(envs), 3); the inside is a paler tone.
    `supersampling` is the number of samples along each side of a pixel: 2 smooths the outlines.
    A `draft` has no shadow and takes its normals from the depth: far quicker for small pictures.
    """
    envs = scene.check_envs(envs)
    colours = np.asarray(garment_colours, float)
    if colours.shape not in ((3,), (len(envs), 3)) or not ((colours >= 0) & (colours <= 1)).all():
        raise InputError(f"garment_colours must be RGB from 0 to 1, (3,) or ({len(envs)}, 3).")
    if supersampling not in (1, 2, 3, 4):
        raise InputError(f"supersampling must be 1, 2, 3 or 4, got {supersampling}.")
    colours = np.broadcast_to(colours, (len(envs), 3))
    poses = scene.hanger_poses(envs, X_world_hanger)
    pictures = np.empty((len(envs), camera.size[1], camera.size[0], 3), np.uint8)
    camera = camera.broadcast(len(envs)).scaled(supersampling)
    largest = max(camera.size, KEY_LIGHT.size, key=lambda size: size[0] * size[1])
    for rows in chunks(len(envs), camera.size if draft else largest):
        view = ZBuffer(scene, envs[rows], poses[rows], camera[rows])
        if draft:
            shade_draft(view, colours[rows], pictures[rows])
        else:
            shade(view, poses[rows], *view.resolve(), colours[rows], pictures[rows])
    return pictures


@qd.kernel(fastcache=True)
def _download(depth: Floats3, labels: Ints3, out_depth: Floats3, out_labels: Bytes3) -> None:
    for i, row in qd.ndrange(out_depth.shape[0], out_depth.shape[1]):
        for column in range(out_depth.shape[2]):
            out_depth[i, row, column] = depth[i, row, column]
            out_labels[i, row, column] = qd.cast(labels[i, row, column], qd.u8)
