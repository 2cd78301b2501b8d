import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from assets.procedural.hangers import make_hanger
from sim.sensors.pictures import render_depth
from sim.sensors.reprojection import observe, reproject
from sim.task import top_down
from sim.task.camera import CameraNoise, Label, head_camera, look_at
from tests.sim.sensors.sensor_scenes import flat_shirt, hanger_poses, make_scene, sheet

ONE = np.array([0])
X, Y = top_down.pixel_to_world(np.stack(np.mgrid[:128, :128][::-1], 2) + 0.5).transpose(2, 0, 1)


def within(low, high, margin):
    inside_x = (low[0] + margin < X) & (high[0] - margin > X)
    return inside_x & (low[1] + margin < Y) & (high[1] - margin > Y)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10_000))
def test_a_sheet_has_no_speckle_and_its_inside_is_cropped_to_the_neckline(seed):
    box = (-0.3, 0.1), (0.35, 0.9)
    vertices, faces = sheet(*box, 0.005, cells=8)
    camera = CameraNoise().apply(head_camera(), [np.random.default_rng(seed)])
    view = observe(make_scene((vertices, faces[:, ::-1])), ONE, hanger_poses(1), camera)
    heights, (garment, neckline, hanger) = view.heights.to_numpy()[0], view.masks.to_numpy()[0]
    for mask, region in (garment, box), (neckline, ((-0.15, 0.35), (0.15, 0.65))):
        assert mask[within(*region, 0.012)].all()
        assert not mask[~within(*region, -0.012)].any()
    assert not hanger.any()
    np.testing.assert_allclose(heights[within(*box, 0.02)], 0.005, atol=1e-4)
    np.testing.assert_allclose(heights[~within(*box, -0.03)], 0, atol=1e-4)


def test_matches_splatting_in_numpy_and_takes_outside_images():
    scene, poses = make_scene(flat_shirt(0)), hanger_poses(1)
    scene.set_hanger(0, make_hanger(0))
    camera = CameraNoise().apply(head_camera(), [np.random.default_rng(1)])
    images = render_depth(scene, ONE, poses, camera)
    view, direct = (
        reproject(images.depth, images.labels, camera),
        observe(scene, ONE, poses, camera),
    )
    heights, masks = view.heights.to_numpy()[0], view.masks.to_numpy()[0]
    np.testing.assert_array_equal(heights, direct.heights.to_numpy()[0])
    np.testing.assert_array_equal(masks, direct.masks.to_numpy()[0])

    rows, columns = np.nonzero(images.depth[0])
    rays = (np.c_[columns, rows] + 0.5 - camera.intrinsics[0, 2:]) / camera.intrinsics[0, :2]
    local = np.c_[rays, np.ones(len(rays))] * images.depth[0, rows, columns, None]
    x, y, z = (local @ camera.X_world_camera[0, :3, :3].T + camera.X_world_camera[0, :3, 3]).T
    at = np.floor(64 + 256 * np.stack([0.5 - y, x]) / (1.82 - z)).astype(int)
    kept = ((at >= 0) & (at < 128)).all(axis=0)
    tops = np.full((128, 128), -np.inf)
    np.maximum.at(tops, tuple(at[:, kept]), z[kept])
    seen, labels = np.isfinite(tops), images.labels[0, rows, columns]
    assert (np.abs(heights - tops)[seen] > 2e-5).sum() <= 3
    inside = labels == Label.GARMENT_INSIDE
    sources = (
        inside | (labels == Label.GARMENT_OUTSIDE),
        inside & (np.abs(x) < 0.15) & (np.abs(y - 0.5) < 0.15),
        labels == Label.HANGER,
    )
    for mask, source in zip(masks, sources, strict=True):
        expected = np.zeros((128, 128), np.uint8)
        expected[tuple(at[:, kept & source])] = 1
        assert expected.sum() > 30
        assert (mask != expected)[seen].sum() <= 1


@pytest.mark.parametrize("no_reading", [0.0, np.nan, np.inf])
def test_a_wide_hole_continues_the_slope_and_stays_out_of_the_masks(no_reading):
    vertices, faces = sheet((-0.7, -0.3), (0.7, 1.1), 0.0)
    vertices[:, 2] = 0.05 + 0.05 * vertices[:, 0]
    camera = look_at((0, 0.5, 1), (0, 0.5, 0), focal_length=200.0, size=(256, 256), up=(0, 1, 0))
    images = render_depth(make_scene((vertices, faces)), ONE, hanger_poses(1), camera)
    images.depth[0, 100:156, 100:156] = no_reading
    view = reproject(images.depth, images.labels, camera)
    # The top-down pinhole's rays meet the slope at this height.
    expected = (0.05 + 0.05 * X) / (1 + 0.05 * X / 1.82)
    np.testing.assert_allclose(view.heights.to_numpy()[0], expected, atol=4e-4)
    assert not view.masks.to_numpy()[0, :, 50:78, 50:78].any()


def test_bad_images_are_refused():
    millimetres = np.ones((1, 512, 512), np.uint16)
    with pytest.raises(InputError, match="metres"):
        reproject(millimetres, millimetres, head_camera())
    with pytest.raises(InputError, match="match the camera"):
        reproject(np.ones((1, 8, 8)), millimetres, head_camera())
