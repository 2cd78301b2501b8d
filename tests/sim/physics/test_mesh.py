import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from assets.fabric import Fabric
from assets.procedural.sheets import make_sheet
from sim.physics.mesh import ClothMesh
from sim.physics.timing import choose_timing

sizes = st.floats(0.02, 0.3)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(sizes, sizes, st.sampled_from([1, 4, 16, 256]), st.integers(0, 99))
def test_walks_do_every_triangle_and_hinge_once_and_retire_all_they_bring_in(
    length, width, walkers, seed
):
    vertices, faces = make_sheet(length, width, 0.02)
    mesh = ClothMesh(vertices, np.random.default_rng(seed).permutation(faces))
    stretch, bending = mesh.walks(walkers)
    entered = np.sort(stretch.vertices[stretch.works][:, [0, 1, 3]], axis=1)
    assert sorted(entered.tolist()) == sorted(np.sort(faces, axis=1).tolist())
    edges, uses = np.unique(
        np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0, return_counts=True
    )
    assert (
        sorted(np.sort(bending.vertices[bending.works, :2]).tolist()) == edges[uses == 2].tolist()
    )
    for walks in (stretch, bending):
        behind, ahead = walks.vertices[:, 2:].T
        assert sorted(behind[behind >= 0]) == sorted(ahead[ahead >= 0])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.floats(0.05, 0.6), st.floats(20, 2000))
def test_moving_mass_to_small_triangles_keeps_the_total(seed, density, stiffness):
    vertices, faces = make_sheet(0.2, 0.2, 0.02)
    mesh = ClothMesh(
        vertices + np.random.default_rng(seed).uniform(-0.003, 0.003, vertices.shape), faces
    )
    masses = choose_timing(mesh, Fabric(density=density, stretch_stiffness=stiffness)).masses
    assert masses.sum() == pytest.approx(density * mesh.vertex_areas.sum(), rel=0.01)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda v, f: (v, np.vstack([f[:-1], f[-1, ::-1]])), "flipped"),
        (lambda v, f: (np.vstack([v, [9, 9, 9]]), f), "part of a face"),
        (lambda v, f: (v * [0, 1, 1], f), "no area"),
        (lambda v, f: (v * np.nan, f), "finite"),
    ],
)
def test_a_mesh_that_would_blow_up_is_refused(spoil, message):
    with pytest.raises(InputError, match=message):
        ClothMesh(*spoil(*make_sheet(0.1, 0.1, 0.02)))
