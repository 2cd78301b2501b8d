import numpy as np
import pytest

from assets.procedural.hangers import make_hanger
from learning.keypoints.flaws import add_flaws
from learning.keypoints.views import render_views
from sim.task.camera import Label
from sim.task.hanger_grasp import hanger_frames


def test_views_show_the_hanger_at_its_keypoints_from_the_front():
    hanger = make_hanger(0)
    views = render_views(hanger, np.arange(16) % 2 == 0, np.random.default_rng(0))
    hook_sides = set()
    for view in views:
        X_world_hanger = hanger_frames(view.keypoints[None])[0]
        assert (view.viewpoint - view.keypoints[0]) @ X_world_hanger[:3, 2] > 0.3
        cloud = (view.cloud - X_world_hanger[:3, 3]) @ X_world_hanger[:3, :3]
        assert 0 < np.median(cloud[:, 2]) < 0.008
        assert np.quantile(cloud[:, 0], [0.01, 0.99]) == pytest.approx(hanger.tips[:, 0], abs=0.03)
        hook_sides.add(np.median(cloud[(cloud[:, 1] > 0.06) & (cloud[:, 1] < 0.075), 0]) > 0)
        if view.on_table:
            assert view.keypoints[:, 2] == pytest.approx(hanger.vertices[:, 2].max())
    assert hook_sides == {True, False}


def test_flaws_lose_pixels_add_strays_and_leave_the_rest_alone():
    labels = np.full((20, 60, 120), Label.TABLE, np.uint8)
    labels[:, 29:32, 10:110] = Label.HANGER
    hanger = labels == Label.HANGER
    depth = np.where(hanger, 0.7, 0.8)
    rng = np.random.default_rng(0)
    for picture in zip(depth, labels, strict=True):
        add_flaws(*picture, 192.0, rng)
    strays = (labels == Label.HANGER) & ~hanger
    assert 0.05 < (depth[hanger] == 0).mean() < 0.25
    assert 0.001 < depth[hanger & (depth > 0)].std() < 0.004
    assert strays[:, 28:33, 9:111].sum() == strays.sum() > 0
    assert 0.73 < np.median(depth[strays]) < 0.77
    assert (depth[labels == Label.TABLE] == 0.8).all()
