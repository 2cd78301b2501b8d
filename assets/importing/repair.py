"""Turn a garment's triangles into one oriented surface with four openings, or say why not."""

import logging
from dataclasses import dataclass

import numpy as np

from assets.errors import InputError
from assets.importing.topology import (
    HalfEdges,
    altitudes,
    boundary_loops,
    components,
    enclosed_volume,
    face_areas,
    lengths,
    without_unused,
)
from assets.importing.welding import weld_gaps, weld_identical, weld_short_edges

logger = logging.getLogger(__name__)

# Lengths here are shares of the garment's size, the root of its area (about 0.85 m).
_ZERO_LENGTH = 1e-6
_SEAM_GAPS = (1e-5, 3e-4, 3e-3)

_LARGEST_LOOSE_PIECE = 0.04  # Of the area: a pocket is less, and a sleeve is more.
_ALL_LOOSE_PIECES = 0.15
_LARGEST_HOLE = 0.6  # Of the girth of the smallest true opening.

_PULLOVER = "Use a closed-front top of one layer, open at the neck, hem and both cuffs."


@dataclass(frozen=True)
class _Cloth:
    """The largest piece of a mesh."""

    faces: np.ndarray
    dropped_faces: int
    loose_pieces: int
    defect: str | None
    """Why it is no garment, if it is none."""


def repair_garment(
    vertices: np.ndarray, faces: np.ndarray, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """Weld, clean and orient a garment in any unit. Vertices that stay keep their order."""
    size = float(np.sqrt(face_areas(vertices, faces).sum()))
    if not size > 0:
        raise InputError("Its triangles have no area. Export it again, without compression.")
    welded, cloth = _sew(vertices, weld_short_edges(vertices, faces, _ZERO_LENGTH * size), size)
    if cloth.defect:
        raise InputError(_flat_defect(vertices, size) or cloth.defect)

    joined = len(vertices) - np.count_nonzero(np.bincount(welded.ravel()))
    vertices, faces = without_unused(vertices, cloth.faces)
    faces, flipped = _wind_alike(faces)
    loops = sorted(boundary_loops(faces), key=lambda loop: -_girth(vertices[loop]))
    if enclosed_volume(vertices, faces, loops) < 0:
        faces, flipped = faces[:, ::-1], len(faces) - flipped
        loops = [loop[::-1] for loop in loops]
    vertices, faces = _fill(vertices, faces, loops[4:])

    repairs = {
        "vertices welded": joined,
        "duplicate or zero-area faces dropped": cloth.dropped_faces,
        "loose pieces dropped": cloth.loose_pieces,
        "faces turned over": flipped,
        "small holes filled": len(loops) - 4,
    }
    if done := [f"{what}: {count}" for what, count in repairs.items() if count]:
        logger.warning("Repaired %s (%s).", name, "; ".join(done))
    return vertices, faces


def _sew(vertices: np.ndarray, faces: np.ndarray, size: float) -> tuple[np.ndarray, _Cloth]:
    """Weld no more than it takes: further welding would close a flat garment's openings."""
    cloth, crack_width = _find_cloth(vertices, faces, size), _SEAM_GAPS[1]
    for gap in (0.0, *_SEAM_GAPS):
        if not cloth.defect:
            break
        if gap:
            welded = weld_gaps(vertices, faces, gap * size, folds=True)
            crack_width = max(crack_width, min(10 * gap, _SEAM_GAPS[-1]))
        else:
            welded = weld_identical(vertices, faces)
        if not np.array_equal(welded, faces):
            faces, cloth = welded, _find_cloth(vertices, welded, size)
    if not cloth.defect:
        # Cracks that are short, or run in from an opening, leave the number of openings right.
        welded = weld_gaps(vertices, faces, crack_width * size, folds=False)
        if not np.array_equal(welded, faces):
            closed = _find_cloth(vertices, welded, size)
            if not closed.defect:
                return welded, closed
    return faces, cloth


def _find_cloth(vertices: np.ndarray, all_faces: np.ndarray, size: float) -> _Cloth:
    faces = _distinct(all_faces)
    edges = HalfEdges(faces)
    # A zero-area face with a neighbour on every side holds the surface together.
    needed = (edges.face_count.reshape(-1, 3) == 2).all(axis=1)
    needed[~needed] = altitudes(vertices, faces[~needed]) > _ZERO_LENGTH * size
    if not needed.any():
        return _Cloth(faces, 0, 0, "Its triangles have no area. Export it again.")
    if not needed.all():
        faces = faces[needed]
        edges = HalfEdges(faces)

    inner = np.flatnonzero(edges.twin >= 0)
    pieces = components(len(faces), inner // 3, edges.twin[inner] // 3)
    shares = np.bincount(pieces, face_areas(vertices, faces))
    shares /= shares.sum()
    largest = faces[pieces == shares.argmax()]
    loose = np.sort(shares)[:-1]
    defect: str | None
    if len(loose) and (loose[-1] > _LARGEST_LOOSE_PIECE or loose.sum() > _ALL_LOOSE_PIECES):
        defect = _branching_defect(vertices, edges) or (
            f"It is in {len(shares):,} separate pieces, the largest with {shares.max():.0%} of "
            "the area. Export one garment alone, without an avatar or props, and merge the "
            "vertices along its seams."
        )
    else:
        defect = _surface_defect(vertices, HalfEdges(largest) if len(loose) else edges)
    return _Cloth(largest, len(all_faces) - len(faces), len(loose), defect)


def _distinct(faces: np.ndarray) -> np.ndarray:
    """The first of the faces on each set of three different vertices."""
    corners = np.sort(faces, axis=1)
    order = np.lexsort((corners[:, 2], corners[:, 0] << 32 | corners[:, 1]))
    keep = (corners[:, 0] < corners[:, 1]) & (corners[:, 1] < corners[:, 2])
    keep[order[1:]] &= np.diff(corners[order], axis=0).any(axis=1)
    return faces[keep]


def _branching_defect(vertices: np.ndarray, edges: HalfEdges) -> str | None:
    branching = np.flatnonzero(edges.face_count > 2)
    if len(branching) == 0:
        return None
    return (
        f"It is not manifold: {edges.face_count[branching[0]]} faces share an edge at "
        f"{_place(vertices, edges.tail[branching[0]])}. Delete linings and inner walls."
    )


def _surface_defect(vertices: np.ndarray, edges: HalfEdges) -> str | None:
    """What keeps one connected piece from being a sphere with four openings and small holes."""
    if defect := _branching_defect(vertices, edges):
        return defect
    rim = edges.face_count == 1
    tail, head = edges.tail[rim], edges.head[rim]
    pinched = np.flatnonzero(np.bincount(np.concatenate([tail, head])) > 2)
    if len(pinched):
        return (
            f"It is not manifold: open edges touch at {_place(vertices, int(pinched[0]))}. "
            "Merge the vertices along its seams."
        )
    loop = np.unique(components(len(vertices), tail, head)[tail], return_inverse=True)[1]
    girths = np.sort(np.bincount(loop, lengths(vertices[head] - vertices[tail])))[::-1]
    if len(girths) == 0:
        return (
            "It has no openings: it is a solid, comes with a larger one, or is cloth exported "
            f"with thickness. {_PULLOVER}"
        )
    openings = len(girths) if len(girths) < 4 else (girths > _LARGEST_HOLE * girths[3]).sum()
    if openings != 4:
        return f"It has {openings} opening{'s' * int(openings > 1)}, not 4. {_PULLOVER}"
    edge_count = (len(edges.tail) + len(tail)) // 2
    euler = np.count_nonzero(np.bincount(edges.tail)) - edge_count + len(edges.tail) // 3
    if euler != 2 - len(girths):
        return f"Its cloth is joined to itself away from the seams, or is twisted. {_PULLOVER}"
    return None


def _flat_defect(vertices: np.ndarray, size: float) -> str | None:
    centred = vertices - vertices.mean(axis=0)
    if np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1][:, 0]) > _SEAM_GAPS[0] * size:
        return None
    return (
        "It is perfectly flat: a single sheet, or a front and a back whose seams cannot be told "
        "from their openings. Move the two apart, or export an OBJ or PLY in which they share "
        "the vertices of the seams and no others."
    )


def _wind_alike(faces: np.ndarray) -> tuple[np.ndarray, int]:
    """Wind every face like the first, and count those that changed."""
    edges, count = HalfEdges(faces), len(faces)
    inner = np.flatnonzero(edges.twin >= 0)
    twin = edges.twin[inner]
    # Node f is the front of face f and node f + count its back; each side is one component.
    across = twin // 3 + count * (edges.tail[inner] == edges.tail[twin])
    one = np.concatenate([inner // 3, inner // 3 + count])
    side = components(2 * count, one, np.concatenate([across, (across + count) % (2 * count)]))
    flip = side[:count] != side[0]
    return np.where(flip[:, None], faces[:, ::-1], faces), int(flip.sum())


def _fill(
    vertices: np.ndarray, faces: np.ndarray, holes: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Close each hole with one triangle, or with a fan about a new vertex."""
    centres: list[np.ndarray] = []
    patches = []
    for hole in holes:
        if len(hole) == 3:
            patches.append(hole[None, ::-1])
            continue
        centre = np.full(len(hole), len(vertices) + len(centres))
        patches.append(np.stack([np.roll(hole, -1), hole, centre], axis=1))
        centres.append(vertices[hole].mean(axis=0))
    return np.vstack([vertices, *centres]), np.vstack([faces, *patches])


def _girth(rim: np.ndarray) -> float:
    return float(lengths(np.roll(rim, -1, axis=0) - rim).sum())


def _place(vertices: np.ndarray, index: int) -> str:
    return "vertex {} (from 0), at ({:.4g}, {:.4g}, {:.4g})".format(index, *vertices[index])
