import itertools

import pytest
import trimesh

from assets.procedural.garments import make_garment


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write a mesh exactly as given to a new file with this suffix."""
    folder, numbers = tmp_path_factory.mktemp("meshes"), itertools.count()

    def write(vertices, faces, suffix="ply"):
        path = folder / f"mesh-{next(numbers)}.{suffix}"
        trimesh.Trimesh(vertices, faces, process=False).export(path, file_type=suffix.lower())
        return path

    return write


@pytest.fixture(scope="session")
def shirt():
    """A long-sleeved top."""
    return make_garment(3)
