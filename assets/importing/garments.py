"""Load users' garments from mesh files."""

import logging
from pathlib import Path

import numpy as np

from assets.crossings import count_crossings
from assets.errors import InputError
from assets.garment import Garment
from assets.importing.files import MESH_SUFFIXES, naming_file, read_triangles
from assets.importing.landmarks import Landmarks, find_landmarks
from assets.importing.panels import find_front, mean_gap, open_panels
from assets.importing.remeshing import remesh
from assets.importing.repair import repair_garment
from assets.importing.topology import altitudes, face_areas, side_lengths
from assets.importing.units import metres_per_unit
from assets.procedural.garments import DEFAULT_EDGE_LENGTH, EDGE_LENGTH_LIMITS

logger = logging.getLogger(__name__)

# Of the root of the area. Between inches and centimetres, a large top and a small one look alike.
_SIZES = {
    "metres": (0.25, 2.0),
    "centimetres": (48.0, 200.0),
    "millimetres": (250.0, 2000.0),
    "inches": (22.0, 44.0),
}

_OTHER_FORMATS = {".3ds", ".3mf", ".abc", ".dae", ".fbx", ".gltf", ".off", ".usd", ".usdz"}

_EDGE_TOLERANCE = 0.2
_SLIVER = 0.22  # Altitude over mean edge below which a mesh is remeshed,
_UNUSABLE_SLIVER = 0.1  # and below which the remeshed one is refused.
_LEAST_GAP = 0.006  # Between front and back [m]; contact keeps 4 mm.
_ADDED_GAP = 0.008
_LEAST_FRONT_DROP = 0.001


def garment_files(directory: Path | str) -> list[Path]:
    """The mesh files directly in `directory`, sorted by name. Hidden files are left out."""
    directory = Path(directory)
    try:
        entries = sorted(directory.iterdir())
    except OSError as error:
        raise InputError(
            f"{directory} cannot be listed ({error.strerror}). Name a folder of garment meshes."
        ) from error
    entries = [path for path in entries if not (path.name.startswith(".") or path.is_dir())]
    by_stem: dict[str, Path] = {}
    for path in entries:
        if path.suffix.lower() not in MESH_SUFFIXES:
            continue
        # Names become folder names, and some file systems ignore case.
        if (other := by_stem.setdefault(path.stem.casefold(), path)) != path:
            raise InputError(
                f"{other} and {path} would both be the garment {path.stem!r}. Rename or move one."
            )
    for path in entries:
        if path.suffix.lower() in _OTHER_FORMATS and path.stem.casefold() not in by_stem:
            logger.warning("%s is left out. Export it as OBJ, PLY, STL or GLB.", path)
    if not by_stem:
        raise InputError(
            f"{directory} holds no {', '.join(MESH_SUFFIXES)} file. "
            "Put the garments directly in it; subfolders are not searched."
        )
    return list(by_stem.values())


def load_surface(path: Path | str) -> tuple[np.ndarray, np.ndarray]:
    """A garment welded and cleaned, but in its file's axes and at its file's resolution.

    Returns:
        Vertices [m], float64 (V, 3), and faces anticlockwise seen from outside, int32 (F, 3).
    """
    path = Path(path)
    with naming_file(path):
        vertices, faces = repair_garment(*read_triangles(path), str(path))
        area = face_areas(vertices, faces).sum()
        what = f"The cloth of {path.name} measures {area:.4g} square units"
        return vertices * metres_per_unit(np.sqrt(area), _SIZES, what), faces.astype(np.int32)


def load_garment(path: Path | str, *, edge_length: float = DEFAULT_EDGE_LENGTH) -> Garment:
    """The garment in a mesh file, named after it, with edges of about `edge_length` [m].

    A mesh that is near that resolution and has no slivers keeps its vertices and their order.
    """
    path = Path(path)
    low, high = EDGE_LENGTH_LIMITS
    if not low <= edge_length <= high:
        raise InputError(f"The edge length is {edge_length}. Use a value from {low} to {high} m.")
    vertices, faces = load_surface(path)
    with naming_file(path):
        found = find_landmarks(vertices, faces)
        vertices, faces = _fit_for_solver(found, faces.astype(np.int64), edge_length, path)
        found = find_landmarks(vertices, faces)
    if found.front_drop < _LEAST_FRONT_DROP:
        logger.warning("Both necklines of %s are level, so its front is a guess.", path)
    return Garment(
        name=path.stem.encode(errors="replace").decode(),
        vertices=found.vertices.astype(np.float32),
        faces=faces.astype(np.int32),
        neck=found.neck,
        hem=found.hem,
        cuffs=found.cuffs,
        neck_sides=found.neck_sides,
    )


def _fit_for_solver(
    found: Landmarks, faces: np.ndarray, edge_length: float, path: Path
) -> tuple[np.ndarray, np.ndarray]:
    """Remesh and open up a garment in its own frame, as far as it needs either."""
    vertices = found.vertices
    gap = mean_gap(vertices, faces)
    # Where front and back are closer than an edge is long, remeshing has to keep the fold.
    front = find_front(vertices, faces) if gap < max(edge_length, _LEAST_GAP) else None
    if front is None and gap < _LEAST_GAP:
        raise InputError(
            f"Its layers are {1e3 * gap:.1f} mm apart and too creased or folded to be opened up. "
            "Export it as worn, or spread out flat."
        )
    panels = np.zeros(len(faces), bool) if front is None else front

    mean_edge = side_lengths(vertices, faces).mean()
    off_size = abs(mean_edge / edge_length - 1) > _EDGE_TOLERANCE
    if off_size or altitudes(vertices, faces).min() < _SLIVER * mean_edge:
        before = len(faces)
        vertices, faces, panels = remesh(vertices, faces, panels, edge_length, found.neck_sides)
        logger.info("Remeshed %s from %d to %d triangles.", path, before, len(faces))
    if gap < _LEAST_GAP:
        vertices = open_panels(vertices, faces, panels, _ADDED_GAP)
        logger.warning("Opened up %s, which lay flat, by %.0f mm.", path, 1e3 * _ADDED_GAP)

    if crossings := count_crossings(vertices, faces):
        raise InputError(
            f"It passes through itself (crossings with edges of {edge_length} m: {crossings}). "
            "Move the sleeves clear of the body and undo tight folds, or use shorter edges."
        )
    if altitudes(vertices, faces).min() < _UNUSABLE_SLIVER * edge_length:
        raise InputError(
            f"It has details too narrow for edges of {edge_length} m. "
            "Remove strings, spikes and hem folds, or use shorter edges."
        )
    return vertices, faces
