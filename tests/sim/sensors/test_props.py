import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from sim.sensors.pictures import render_colour, render_depth
from sim.sensors.reprojection import observe
from sim.task.camera import Label, head_camera, look_at
from sim.task.clearance import pair_gaps
from tests.sim.sensors.sensor_scenes import flat_shirt, hanger_poses, make_scene, sheet

ONE = np.array([0])
NO_CLOTH = sheet((0, 0), (0.1, 0.1), 9.0)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10_000))
def test_each_ray_stops_on_the_first_capsule_that_it_enters(seed):
    rng, eye = np.random.default_rng(seed), np.array([0.0, 0.0, 3.0])
    props = np.column_stack([rng.normal(np.tile(eye, 2), 0.25, (8, 6)), rng.uniform(0.01, 0.1, 8)])
    props[0, 3:6] = props[0, :3]
    camera = look_at(eye, eye + rng.normal(size=3), focal_length=20.0, size=(41, 30))
    scene = make_scene(NO_CLOTH)
    scene.set_props(ONE, props[None])
    images = render_depth(scene, ONE, hanger_poses(1), camera)

    pixels = np.stack(np.meshgrid(*map(np.arange, camera.size)), 2).reshape(-1, 2) + 0.5
    local = (pixels - camera.intrinsics[0, 2:]) / camera.intrinsics[0, :2]
    rays = np.c_[local, np.ones(len(local))] @ camera.X_world_camera[0, :3, :3].T
    robot = images.labels.ravel() == Label.ROBOT
    ends = eye + np.where(robot, images.depth.ravel(), 2.0)[:, None] * rays
    props = props[pair_gaps(np.r_[eye, eye, 0][None], props)[0] > 0]
    if pair_gaps(np.r_[eye, eye, 0.02][None], props).min() > 0:
        sights = np.c_[np.tile(eye, (len(ends), 1)), ends, np.zeros(len(ends))]
        assert pair_gaps(sights, props).min() > -1e-4
    points = np.c_[ends, ends, np.zeros(len(ends))][robot]
    assert (np.abs(pair_gaps(points, props)).min(axis=1) < 1e-4).all()


def test_an_arm_hides_the_shirt_from_above_without_adding_height():
    scene, envs = make_scene(flat_shirt(0), flat_shirt(0)), np.arange(2)
    scene.set_props(np.array([1]), np.array([[[-0.5, 0.25, 0.2, 0.5, 0.25, 0.2, 0.04]]]))
    view = observe(scene, envs, hanger_poses(2), head_camera())
    free, hidden = view.masks.to_numpy()[:, 0].sum(axis=(1, 2))
    assert 0.5 * free < hidden < 0.9 * free
    assert view.heights.to_numpy().max() < 0.05


def test_props_are_replaced_and_broken_ones_are_not_drawn():
    scene, camera = make_scene(NO_CLOTH), head_camera()
    ball = [0.0, 0.5, 0.1, 0.0, 0.5, 0.1, 0.1]
    for props, seen in (([ball, ball], True), ([[np.nan] * 7], False), ([[*ball[:6], 0]], False)):
        scene.set_props(ONE, np.array([props]))
        labels = render_depth(scene, ONE, hanger_poses(1), camera).labels
        assert (labels == Label.ROBOT).any() == seen
    with pytest.raises(InputError, match="K, 7"):
        scene.set_props(ONE, np.array([ball]))


def test_a_draft_is_the_full_picture_without_its_shadows():
    scene = make_scene(sheet((-0.2, 0.3), (0.2, 0.7), 0.001))
    scene.set_props(ONE, np.array([[[-0.1, 0.5, 0.3, 0.1, 0.5, 0.2, 0.06]]]))
    camera = look_at((0, 0, 0.6), (0, 0.5, 0.1), focal_length=90.0, size=(96, 64))
    full, draft = (
        render_colour(scene, ONE, hanger_poses(1), camera, draft=draft).astype(int)
        for draft in (False, True)
    )
    robot = render_depth(scene, ONE, hanger_poses(1), camera).labels == Label.ROBOT
    assert np.ptp(draft[robot]) > 50
    assert np.median(np.abs(full - draft)[robot]) < 4
    assert 0.01 < ((draft - full).max(axis=3) > 20).mean() < 0.2
