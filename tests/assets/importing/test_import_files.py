import struct

import numpy as np
import pytest
import trimesh

from assets.errors import InputError
from assets.importing import files
from assets.importing.files import read_triangles
from assets.importing.garments import garment_files, load_garment

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3\nf 1 3 4\n"
CORNERS = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"


@pytest.mark.parametrize(
    "data",
    [
        SQUARE.encode("utf-8-sig"),
        SQUARE.replace("\n", "\r\n").encode(),
        SQUARE.replace("\n", "\r").encode(),
        SQUARE.replace(" ", "\t").replace("\n", " # note\n  ").encode(),
        SQUARE.replace("v 1 1 0", "v 1,0 1,0 0,0").encode(),
        f"# Größe M\n{SQUARE}".encode("cp1252"),
        f"{CORNERS}f 1 2 \\\n3 4".encode(),
        f"{CORNERS}f -4 -3 -2 -1\nv 9 9 9".encode(),
        f"mtllib gone.mtl\n{CORNERS}vt 0 0\nvt 1 1\nvn 0 0 1\no a\nusemtl a\nf 1/1/1 2/1/1 3/1/1\n"
        "o b\nusemtl b\nf 1/2 3/2 4/2\nl 1 2".encode(),
    ],
)
def test_obj_dialects_give_one_connected_square(tmp_path, data):
    (tmp_path / "a.obj").write_bytes(data)
    vertices, faces = read_triangles(tmp_path / "a.obj")
    assert vertices.tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    assert np.sort(faces).tolist() == [[0, 1, 2], [0, 2, 3]]


def test_obj_polygons_are_triangulated(tmp_path):
    (tmp_path / "a.obj").write_text(f"{CORNERS}v -1 0.5 0\nf 1 2 3 4 5")
    assert trimesh.Trimesh(*read_triangles(tmp_path / "a.obj")).area == pytest.approx(1.5)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_a_ply_may_mix_triangles_and_quads_that_have_their_own_uvs(tmp_path, encoding):
    header = (
        f"ply\nformat {encoding} 1.0\ncomment Größe M\nelement vertex 5\nproperty float x\n"
        "property float y\nproperty double z\nproperty uchar red\nelement face 2\n"
        "property list uchar uint vertex_indices\nproperty list uchar float texcoord\nend_header\n"
    )
    corners = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [-1, 0.5, 0.25]]
    records = [("ffdB", *corner, 255) for corner in corners]
    records += [("B4IB8f", 4, 0, 1, 2, 3, 8, *[0.5] * 8), ("B3IB6f", 3, 0, 3, 4, 6, *[0.5] * 6)]
    order = ">" if "big" in encoding else "<"
    body = b"".join(struct.pack(order + layout, *numbers) for layout, *numbers in records)
    if encoding == "ascii":
        body = "\r\n".join(" ".join(map(str, numbers)) for _, *numbers in records).encode()
    (tmp_path / "a.ply").write_bytes(header.replace("\n", "\r\n").encode("cp1252") + body)
    vertices, faces = read_triangles(tmp_path / "a.ply")
    assert vertices.tolist() == corners
    assert sorted(np.sort(faces).tolist()) == [[0, 1, 2], [0, 2, 3], [0, 3, 4]]


def test_glb_nodes_are_placed_by_their_transforms(tmp_path, shirt):
    scene = trimesh.Scene()
    for index, half in enumerate(np.array_split(shirt.faces, 2)):
        pose = trimesh.transformations.euler_matrix(index, 2.0, 0.3) @ np.diag([0.01] * 3 + [1])
        pose[:3, 3] = index
        local = trimesh.transform_points(shirt.vertices, np.linalg.inv(pose))
        scene.add_geometry(trimesh.Trimesh(local, half, process=False), transform=pose)
    scene.export(tmp_path / "a.glb")
    garment = load_garment(tmp_path / "a.glb")
    assert garment.vertices.shape == shirt.vertices.shape
    assert garment.vertices.min(axis=0) == pytest.approx(shirt.vertices.min(axis=0), abs=0.005)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.obj", b"", "empty"),
        ("a.fbx", b"x", "format is not read"),
        ("a.obj", CORNERS.encode(), "point cloud"),
        ("a.obj", SQUARE.replace("v 1 1 0", "v 1 nan 0").encode(), "Vertex 2 .* NaN"),
        ("a.obj", f"{CORNERS}f 1 2 9".encode(), "damaged"),
        ("a.obj", f"{CORNERS}f 0 1 2".encode(), "from 1"),
        ("a.obj", f"{CORNERS}f -1 -2 -7".encode(), "from 1"),
        ("a.obj", b"v 0 0\nv 1 0\nv 1 1\nf 1 2 3", "Export it again"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3", "no area"),
        ("a.glb", b'glTF{"extensionsRequired":["KHR_draco_mesh_compression"]}', "without Draco"),
        ("a.glb", b'glTF{"extensionsRequired":["EXT_meshopt_compression"]}', "or meshopt"),
        *[(f"a.{kind}", bytes(range(256)), "Export") for kind in ("obj", "ply", "stl", "glb")],
    ],
)
def test_unusable_files_are_refused_by_name(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        load_garment(tmp_path / name)


@pytest.mark.parametrize("suffix", ["obj", "ply", "stl", "glb"])
def test_a_file_cut_short_is_refused(save, shirt, suffix):
    path = save(shirt.vertices, shirt.faces, suffix)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError):
        load_garment(path)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_TRIANGLES"])
def test_size_limits(monkeypatch, save, shirt, limit):
    monkeypatch.setattr(files, limit, 1000)
    with pytest.raises(InputError, match=r"limit is .* Decimate"):
        load_garment(save(shirt.vertices, shirt.faces))


def test_a_folder_lists_only_its_visible_meshes(tmp_path, caplog):
    for name in ("b.OBJ", "a.glb", "._b.obj", "b.mtl", "notes.txt", "b.fbx", "c.FBX"):
        (tmp_path / name).touch()
    (tmp_path / "old.obj").mkdir()
    assert [path.name for path in garment_files(tmp_path)] == ["a.glb", "b.OBJ"]
    (warning,) = caplog.messages
    assert "c.FBX is left out" in warning


def test_bad_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be listed"):
        garment_files(tmp_path / "missing")
    with pytest.raises(InputError, match="holds no"):
        garment_files(tmp_path)
    for name in ("a.obj", "a.ply"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="both be the garment 'a'"):
        garment_files(tmp_path)
