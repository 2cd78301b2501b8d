from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from assets.procedural.hangers import make_hanger
from assets.procedural.varied_hangers import make_varied_hanger
from learning.checkpoints import PRETRAINED, load_checkpoint
from learning.keypoints.chart import flatten
from learning.keypoints.config import KeypointsConfig
from learning.keypoints.detector import CHECKPOINT_KIND, CHECKPOINT_NAME, KeypointDetector
from learning.keypoints.evaluation import REFUSAL_ERROR, Detections
from learning.keypoints.views import render_views

vectors = st.tuples(*[st.floats(-3, 3)] * 3)


def views_of(hangers):
    rng, on_table = np.random.default_rng(0), np.arange(8) % 2 == 0
    return [view for hanger in hangers for view in render_views(hanger, on_table, rng)]


def detect(detector, cloud, viewpoint):
    return detector([cloud], viewpoint[None])[0]


@pytest.fixture(scope="module")
def detector():
    return KeypointDetector.load()


@pytest.fixture(scope="module")
def views():
    return views_of(make_hanger(index) for index in range(8))


def test_shipped_weights_are_small_and_made_with_the_default_settings():
    path = PRETRAINED / CHECKPOINT_NAME
    assert path.stat().st_size <= 1_500_000
    command = load_checkpoint(path, CHECKPOINT_KIND).facts["command"]
    assert command == "python -m learning.train keypoints --threads 1"


def test_shipped_weights_find_the_keypoints_of_unseen_hangers(detector, views):
    unseen = views_of(make_varied_hanger(index) for index in KeypointsConfig().split()[2][:24])
    summary = Detections.of(detector, unseen + views).summarise()
    assert (summary["hangers"], summary["views"], summary["refused"]) == (32, 256, 0)
    assert summary["mean_error"] <= 0.002
    assert summary["p99_error"] <= 0.015
    low, high = summary["mean_error_interval"]
    assert low < summary["mean_error"] < high


def test_a_result_does_not_depend_on_the_batch(detector, views):
    together = detector([view.cloud for view in views], np.array([v.viewpoint for v in views]))
    assert np.array_equal(together[5], detect(detector, views[5].cloud, views[5].viewpoint))
    assert detector([], np.empty((0, 3))).shape == (0, 3, 3)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 63), vectors, vectors)
def test_keypoints_move_with_the_scene_in_any_order_of_points(detector, views, row, turn, shift):
    def move(points):
        return Rotation.from_rotvec(turn).apply(points) + shift

    view = views[row]
    moved = detect(detector, move(view.cloud[::-1]), move(view.viewpoint))
    assert moved == pytest.approx(move(detect(detector, view.cloud, view.viewpoint)), abs=1e-5)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 63))
def test_the_chart_is_upright_and_can_be_undone(views, row):
    view = views[row]
    chart, _ = flatten(view.cloud, view.viewpoint)
    grasp, left, right = keypoints = chart.from_world(view.keypoints)
    assert left[0] < -0.14 and right[0] > 0.14 and grasp[1] > 0.06
    assert chart.to_world(keypoints) == pytest.approx(view.keypoints, abs=1e-9)


def test_specks_elsewhere_in_the_mask_are_ignored(detector, views):
    view = views[0]
    specks = view.keypoints[0] + [[0.4, 0, 0], [0.4, 0.004, 0], [0, 0, -0.2], [5, 5, 5]]
    found = detect(detector, np.vstack([view.cloud, specks]), view.viewpoint)
    assert found == pytest.approx(detect(detector, view.cloud, view.viewpoint), abs=0.003)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda view: (view.cloud[:0], view.viewpoint), "0 usable points"),
        (lambda view: (view.cloud[::40], view.viewpoint), "usable points"),
        (lambda view: (view.cloud[:, :2], view.viewpoint), "shape"),
        (lambda view: (view.cloud * [1, 1, np.nan], view.viewpoint), "not finite"),
        (lambda view: (view.cloud, view.viewpoint * np.nan), "not finite"),
        (lambda view: (view.cloud * 1000, view.viewpoint), "in metres"),
        (lambda view: (view.cloud * 2, view.viewpoint * 2), "in metres"),
        (lambda view: (view.cloud * 0, view.viewpoint), "in metres"),
        (lambda view: (view.cloud * [1, 1, 0], view.viewpoint * [1, 1, 0.05]), "edge-on"),
        (lambda view: (np.linspace(*view.keypoints[1:], 200), view.viewpoint), "rises only"),
    ],
)
def test_a_cloud_that_is_no_hanger_is_refused_with_the_cause(detector, views, spoil, cause):
    cloud, viewpoint = spoil(views[0])
    with pytest.raises(InputError, match=f"Cloud 1 .*{cause}"):
        detector([views[1].cloud, cloud], np.array([views[1].viewpoint, viewpoint]))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 300), st.tuples(*[st.sampled_from([0, 0.01, 0.2, 0.4])] * 3), vectors)
def test_any_box_of_points_gives_keypoints_or_a_refusal(detector, count, sides, viewpoint):
    cloud = np.random.default_rng(count).random((count, 3)) * sides
    try:
        assert np.isfinite(detect(detector, cloud, np.array(viewpoint))).all()
    except InputError as error:
        assert "shows no hanger" in str(error)


def test_each_cloud_needs_a_viewpoint(detector, views):
    with pytest.raises(InputError, match=r"shape \(1, 3\)"):
        detector([views[0].cloud], views[0].viewpoint)


def test_a_refused_view_counts_against_the_detector(detector, views):
    summary = Detections.of(detector, [replace(views[0], cloud=np.empty((0, 3)))]).summarise()
    assert summary["refused"] == 1
    assert summary["mean_error"] == pytest.approx(REFUSAL_ERROR)


def test_a_folder_without_weights_is_refused(tmp_path):
    with pytest.raises(InputError, match="keypoints training run"):
        KeypointDetector.load(tmp_path)
