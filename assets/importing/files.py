"""Read the triangles of a mesh file, and nothing else of it."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from assets.errors import InputError
from assets.importing.ply import read_ply

MESH_SUFFIXES = (".obj", ".ply", ".stl", ".glb")
MAX_BYTES = 128_000_000
MAX_TRIANGLES = 1_000_000

_COMPRESSED_GLB = re.compile(rb'"(KHR_draco_mesh|\w{3}_meshopt)_compression"')


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Start the message of any `InputError` raised inside with `path`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_triangles(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """All objects in a file, placed as its scene places them and in its own units.

    Returns:
        Finite vertices, float64 (V, 3), and at least one face, int64 (F, 3).
    """
    pieces = _read_pieces(path)
    count = sum(len(faces) for _, faces, _ in pieces)
    if count == 0:
        raise InputError(
            "It has no triangles: it is a point cloud, cut short, or not the format that its "
            "suffix says. Export a surface mesh."
        )
    if count > MAX_TRIANGLES:
        raise InputError(
            f"It has {count:,} triangles and the limit is {MAX_TRIANGLES:,}. Decimate it."
        )
    placed, renumbered, first = [], [], 0
    for vertices, faces, X_file_piece in pieces:
        if faces.min() < 0 or faces.max() >= len(vertices):
            raise InputError("A face uses a vertex that the file does not have. Export it again.")
        used, faces = np.unique(faces, return_inverse=True)
        broken = used[~np.isfinite(vertices[used]).all(axis=1)]
        if len(broken) or not np.isfinite(X_file_piece).all():
            culprit = f"Vertex {broken[0]} (from 0)" if len(broken) else "A node's transform"
            raise InputError(f"{culprit} holds NaN or infinity. Delete it or export again.")
        placed.append(vertices[used] @ X_file_piece[:3, :3].T + X_file_piece[:3, 3])
        renumbered.append(faces.reshape(-1, 3) + first)
        first += len(used)
    return np.concatenate(placed), np.concatenate(renumbered)


def _read_pieces(path: Path) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The vertices, faces and 4x4 pose of every mesh in the file's scene."""
    data, kind = _read_bytes(path), path.suffix.lower()[1:]
    if kind == "glb" and _COMPRESSED_GLB.search(data):
        raise InputError("Its mesh is compressed. Export it again without Draco or meshopt.")

    import trimesh  # Slow to import, and procedural assets do not need it.

    try:
        if kind == "ply":
            vertices, polygons = read_ply(data)
            faces = trimesh.geometry.triangulate_quads(polygons)
            return [(vertices, faces, np.eye(4))] if len(faces) else []
        scene = trimesh.load_scene(
            io.StringIO(_obj_geometry(data)) if kind == "obj" else io.BytesIO(data),
            file_type=kind,
            process=False,
            skip_materials=True,
            maintain_order=True,
        )
        poses = [scene.graph[node] for node in scene.graph.nodes_geometry]
        meshes = [(scene.geometry[name], pose) for pose, name in poses]
        return [
            (np.reshape(mesh.vertices, (len(mesh.vertices), 3)), np.asarray(mesh.faces), pose)
            for mesh, pose in meshes
            if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)
        ]
    except Exception as error:  # The parsers raise anything on a damaged file.
        raise InputError(
            f"It is damaged or is no {kind.upper()} file ({type(error).__name__}: {error}). "
            "Export it again."
        ) from error


def _read_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise InputError("This is a folder. Name one mesh file.")
    if not path.is_file():
        raise InputError("There is no such file. Check the path.")
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise InputError(f"This format is not read. Export one of {', '.join(MESH_SUFFIXES)}.")
    size = path.stat().st_size
    if size == 0:
        raise InputError("The file is empty. Export it again.")
    if size > MAX_BYTES:
        raise InputError(
            f"It is {size / 1e6:.0f} MB and the limit is {MAX_BYTES / 1e6:.0f} MB. "
            "Decimate it, or export it without textures."
        )
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"It cannot be read ({error.strerror}). Check its permissions.") from error


def _obj_geometry(data: bytes) -> str:
    """Keep only positions and faces, so that trimesh does not cut along UV or material seams."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace").read()
    text = "\n" + text.replace("\\\n", " ")
    vertices = "".join(re.findall(r"\n[ \t]*v[ \t][^#\n]*", text)).replace(",", ".")
    faces = re.sub(r"/\S*", "", "".join(re.findall(r"\n[ \t]*f[ \t][^#\n]*", text)))
    if "-" in faces:
        faces = _count_from_start(text)
    if re.search(r"[ \t](-|0\b)", faces):
        raise ValueError("a face uses vertex 0 or below, and OBJ counts them from 1")
    return re.sub(r"\n[ \t]+", "\n", vertices + faces).replace("\t", " ")


def _count_from_start(text: str) -> str:
    """An OBJ's faces. Negative ids count back from the latest vertex, in trimesh from the last."""
    count, faces = 0, []
    for kind, fields in re.findall(r"\n[ \t]*([vf])[ \t]([^#\n]*)", text):
        if kind == "v":
            count += 1
        else:
            ids = (int(corner.partition("/")[0]) for corner in fields.split())
            faces.append("\nf " + " ".join(str(i if i >= 0 else count + 1 + i) for i in ids))
    return "".join(faces)
