from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from assets.procedural.hangers import make_hanger
from sim.sensors.pictures import render_colour, render_depth
from sim.sensors.raster import NEAR
from sim.task.camera import Label, head_camera, look_at
from tests.sim.sensors.sensor_scenes import hanger_poses, make_scene, ray_hits, sheet, soup

ONE = np.array([0])


def traced(camera, cloth, hanger):
    """Depth and labels by testing every ray against every triangle."""
    pixels = np.stack(np.meshgrid(*map(np.arange, camera.size)), 2).reshape(-1, 2) + 0.5
    local = (pixels - camera.intrinsics[0, 2:]) / camera.intrinsics[0, :2]
    pose = camera.X_world_camera[0]
    rays = np.c_[local, np.ones(len(local))] @ pose[:3, :3].T
    vertices, faces = sheet((-0.75, -0.4), (0.75, 1.2), 0.0)
    depths, back = ray_hits(pose[:3, 3], rays, np.concatenate([cloth, hanger, vertices[faces]]))
    depths[depths < NEAR] = np.inf
    labels = np.where(back, Label.GARMENT_INSIDE, Label.GARMENT_OUTSIDE)
    labels[:, len(cloth) :], labels[:, -2:] = Label.HANGER, Label.TABLE
    depth, label = depths.min(axis=1), labels[np.arange(len(rays)), depths.argmin(axis=1)]
    return np.where(np.isfinite(depth), [depth, label], 0).reshape(2, *camera.size[::-1])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10_000))
def test_matches_ray_tracing_from_among_the_triangles(seed):
    vertices, faces = soup(seed, size=0.4)
    eye = vertices[:3].mean(axis=0) + np.random.default_rng(seed).normal(0, 0.02, 3)
    camera = look_at(eye, (0, 0.5, 0.1), focal_length=20.0, size=(41, 30))
    images = render_depth(make_scene((vertices, faces)), ONE, hanger_poses(1), camera)
    depth, labels = traced(camera, vertices[faces], np.empty((0, 3, 3)))
    # Where cloth cuts the table, both are at the same depth and either label is right.
    other_label = (images.labels[0] != labels) & (labels != Label.TABLE)
    assert (other_label | (np.abs(images.depth[0] - depth) > 2e-4)).sum() <= 1


def test_hangers_follow_their_pose_and_survive_growth_and_replacement():
    mesh, poses = sheet((0, 0.4), (0.2, 0.6), 0.01), hanger_poses(2)
    poses[1, :3, 3] += (-0.03, 0.02, 0.04)
    hangers = [make_hanger(0), make_hanger(1)]
    large = replace(hangers[0], faces=np.tile(hangers[0].faces, (3, 1)))
    scene = make_scene(mesh, mesh)
    for env, hanger in [(0, hangers[0]), (1, large), (1, hangers[1])]:
        scene.set_hanger(env, hanger)
    camera = look_at((0.1, 0.3, 0.4), (0.1, 0.6, 0), focal_length=40.0, size=(40, 30))
    images = render_depth(scene, np.array([1, 0]), poses, camera)
    for row, env in enumerate([1, 0]):
        placed = hangers[env].vertices @ poses[env, :3, :3].T + poses[env, :3, 3]
        depth, labels = traced(camera, mesh[0][mesh[1]], placed[hangers[env].faces])
        assert (labels == Label.HANGER).sum() > 30
        np.testing.assert_array_equal(images.labels[row], labels)
        np.testing.assert_allclose(images.depth[row], depth, atol=1e-4)


def test_no_cracks_where_edges_pass_through_pixel_centres():
    camera = look_at((0, 0, 1.1), (0, 0, 0), focal_length=100.0, size=(63, 63), up=(0, 1, 0))
    scene = make_scene(sheet((-0.4, -0.4), (0.4, 0.4), 0.1, cells=40))
    assert (render_depth(scene, ONE, hanger_poses(1), camera).labels == Label.GARMENT_OUTSIDE).all()


def test_colour_shows_each_garment_its_paler_inside_and_a_shadow():
    vertices, faces = sheet((-0.15, 0.35), (0.15, 0.65), 0.2)
    scene = make_scene((vertices, faces), (vertices, faces))
    camera = look_at((0, 0.5, 1.5), (0, 0.5, 0), focal_length=80.0, size=(64, 64), up=(0, 1, 0))
    colours = [(0.8, 0.1, 0.1), (0.1, 0.1, 0.8)]
    red, blue = render_colour(scene, np.arange(2), hanger_poses(2), camera, garment_colours=colours)
    np.testing.assert_allclose([red[32, 32] / 255, blue[32, 32] / 255], colours, atol=0.08)
    column, row = camera.project(np.array([[[0.22, 0.7, 0.0]]]))[0][0, 0].astype(int)
    assert (red[row, column] < 0.8 * red[63 - row, 63 - column]).all()

    vertices[:, 2] = 0.0
    flipped = make_scene((vertices, faces[:, ::-1]))
    inside = render_colour(flipped, ONE, hanger_poses(1), camera, garment_colours=colours[0])
    assert inside[0, 32, 32, 1] > 2 * red[32, 32, 1]


def test_bad_requests_are_refused():
    scene, poses, camera = make_scene(soup(0)), hanger_poses(1), head_camera()
    with pytest.raises(InputError, match="no env 1"):
        render_depth(scene, np.array([1]), poses, camera)
    with pytest.raises(InputError, match="flatnonzero"):
        render_depth(scene, np.array([True]), poses, camera)
    with pytest.raises(InputError, match="every env"):
        render_depth(scene, ONE, poses[0], camera)
    with pytest.raises(InputError, match="from 0 to 1"):
        render_colour(scene, ONE, poses, camera, garment_colours=(255, 0, 0))
