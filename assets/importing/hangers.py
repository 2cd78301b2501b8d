"""Load a user's hanger from a mesh file."""

import logging
from pathlib import Path

import numpy as np
from scipy import ndimage

from assets.capsules import capsule_mesh
from assets.errors import InputError
from assets.hanger import MAX_CAPSULES, Hanger
from assets.importing.capsule_fit import TOLERANCE, fit_capsules
from assets.importing.files import naming_file, read_triangles
from assets.importing.keypoints import faces_down, find_axes, find_keypoints, not_a_hanger
from assets.importing.silhouette import Silhouette
from assets.importing.topology import face_areas
from assets.importing.units import metres_per_unit

logger = logging.getLogger(__name__)

_WIDTHS = {
    "metres": (0.2, 0.7),
    "centimetres": (24.0, 70.0),
    "millimetres": (200.0, 700.0),
    "inches": (9.0, 22.0),
}
_SAMPLES = 40_000
_CELLS = 80  # Across the hanger; parts that reach into neighbouring cells are one piece.
_MOST_LOOSE = 0.1  # Share of the area.
_WORST_FIT = 0.006  # [m]


def load_hanger(path: Path | str) -> Hanger:
    """The hanger in a mesh file, named after it, with capsules in place of its surface."""
    path = Path(path)
    with naming_file(path):
        vertices, faces = read_triangles(path)
        triangles, samples = _main_piece(vertices[faces], face_areas(vertices, faces), path)
        axes, centre = find_axes(samples), samples.mean(axis=0)
        width = np.ptp(samples @ axes[:, 0])
        axes *= metres_per_unit(width, _WIDTHS, f"{path.name} is {width:.4g} units wide")
        if faces_down((samples - centre) @ axes):
            axes *= [-1, 1, -1]

        solid = Silhouette((triangles - centre) @ axes)
        grasp, tips, hook_top = find_keypoints(solid)
        capsules, error = fit_capsules(solid, (samples - centre) @ axes)
        if error > _WORST_FIT:
            raise InputError(
                f"{MAX_CAPSULES} capsules miss its surface by {1e3 * error:.0f} mm. "
                "Remove clips and ornaments."
            )
    level = logging.WARNING if error > 1.25 * TOLERANCE else logging.INFO
    logger.log(level, "%d capsules match %s within %.1f mm.", len(capsules), path, 1e3 * error)

    capsules = (capsules - [*grasp, *grasp, 0]).astype(np.float32)
    vertices, faces = capsule_mesh(capsules)
    return Hanger(
        name=path.stem.encode(errors="replace").decode(),
        capsules=capsules,
        vertices=vertices,
        faces=faces,
        tips=(tips - grasp).astype(np.float32),
        hook_top=(hook_top - grasp).astype(np.float32),
    )


def _main_piece(
    triangles: np.ndarray, areas: np.ndarray, path: Path
) -> tuple[np.ndarray, np.ndarray]:
    """The triangles (F, 3, 3) and random surface points (N, 3) of the parts that touch."""
    if not areas.sum() > 0:
        raise not_a_hanger("its triangles have no area")
    triangles, areas = triangles[areas > 0], areas[areas > 0]
    rng = np.random.default_rng(0)
    chosen = rng.choice(len(triangles), _SAMPLES, p=areas / areas.sum())
    samples = np.einsum("nc,nck->nk", rng.dirichlet(np.ones(3), _SAMPLES), triangles[chosen])

    # The grid spans the bulk of the surface twice over; strays beyond it land on its border.
    low, high = np.quantile(samples, [_MOST_LOOSE / 2, 1 - _MOST_LOOSE / 2], axis=0)
    cell = np.linalg.norm(high - low) / _CELLS

    def cells(points: np.ndarray) -> tuple[np.ndarray, ...]:
        index = (points - (low + high) / 2) / cell + _CELLS
        return tuple(index.clip(0, 2 * _CELLS - 1).astype(int).T)

    occupied = np.zeros((2 * _CELLS,) * 3, bool)
    occupied[cells(samples)] = True
    pieces = ndimage.label(occupied, np.ones((3, 3, 3)))[0]
    main = pieces == np.bincount(pieces[cells(samples)]).argmax()
    kept = main[cells(samples)]
    if kept.mean() < 1 - _MOST_LOOSE:
        raise not_a_hanger(f"it is in separate pieces, the largest {kept.mean():.0%} of the whole")
    if not kept.all():
        logger.warning("Dropped loose pieces of %s, %.1f%% of it.", path, 100 - 100 * kept.mean())
    near = ndimage.maximum_filter(main, 3)
    is_near = near[cells(triangles.reshape(-1, 3))].reshape(-1, 3).all(axis=1)
    return triangles[is_near], samples[kept]
