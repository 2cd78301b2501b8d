import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from assets.procedural.varied_hangers import make_varied_hanger
from sim.air import collar, infrared
from sim.air.progress import Ending, Moment, Progress
from sim.task.air_station import (
    GRIP,
    HANGER_ARM,
    SHIRT_ARM,
    X_TOOL_HANGER,
    hanger_poses,
    joints_for,
)
from sim.task.air_task import HOLDING, UNCOVERED
from sim.task.clearance import pair_gaps

quick = settings(max_examples=40, deadline=None, derandomize=True)
seeds = st.integers(0, 2**31)


@quick
@given(seeds)
def test_a_path_is_inside_once_it_has_gone_through_the_collar(seed):
    rng = np.random.default_rng(seed)
    turn, angles = Rotation.random(rng=rng), np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0.2 * np.sin(2 * angles)])
    x, y = rng.uniform(-0.6, 0.6, 2)
    # Down beside it, up again, down through it, further, and back out.
    path = [(2, y, 1), (2, y, -1), (3, y, 1), (x, y, 1), (x, y, -1), (y, x, -2), (y, x, 1)]
    inside = collar.gone_through(turn.apply(ring)[None], turn.apply(path)[None])
    assert inside[0].tolist() == [False, False, False, True, True, False]
    assert collar.open_areas(ring[None])[0] == pytest.approx(np.pi, rel=0.02)


@quick
@given(st.integers(0, 500))
def test_sensors_lie_on_top_of_any_hanger_in_order(index):
    hanger = make_varied_hanger(index)
    origins, directions = infrared.sensor_rays(hanger)
    spots = np.column_stack([origins[:, 0], origins[:, 0], np.zeros(4)])
    assert pair_gaps(spots, hanger.capsules).min(axis=1) == pytest.approx(0.0, abs=3e-3)
    assert (np.diff(spots[:, 0]) < 0).all()
    assert (directions[:, 0, 1] > 0.3).all()
    assert np.linalg.norm(directions, axis=2) == pytest.approx(1.0)


@quick
@given(st.floats(0.0, 0.03), st.floats(0.5, 1.0), st.floats(0.6, 0.9))
def test_a_reading_falls_with_nearer_squarer_and_paler_cloth(distance, cosine, reflectance):
    def read(distance, cosine, reflectance):
        rays = np.ones((1, 4, 5))
        return infrared.readings(distance * rays, cosine * rays, np.array([reflectance]), 0.0)[0]

    reading = read(distance, cosine, reflectance)
    assert (reading == reading.astype(np.uint8)).all()
    for weaker in (
        (distance + 0.02, cosine, reflectance),
        (distance, cosine / 2, reflectance),
        (distance, cosine, reflectance / 2),
    ):
        assert (reading < read(*weaker)).all()
    assert (read(np.inf, 0.0, reflectance) == UNCOVERED).all()


@quick
@given(st.floats(-0.35, -0.05), st.floats(-0.1, 0.1), st.floats(-0.3, 0.1), st.floats(0.0, 2.0))
def test_the_arm_reaches_all_round_the_collar(x, y, z, tilt):
    pose = hanger_poses(GRIP + np.array([[x, y, z]]), tilt)
    assert HANGER_ARM.forward(joints_for(pose)) @ X_TOOL_HANGER == pytest.approx(pose, abs=1e-6)
    assert SHIRT_ARM.forward(HOLDING)[:3, 3] == pytest.approx(GRIP)


@pytest.mark.parametrize(
    ("moving_until", "inserted_at", "end"),
    [(0, None, 60), (80, None, 85), (999, None, 120), (0, 50, 110), (999, 100, 220)],
)
def test_the_papers_time_limits(moving_until, inserted_at, end):
    progress, now = Progress(patience=60.0, first_only=False), 0
    while progress.ending is None:
        now += 1
        moment = Moment(
            time=now,
            tips=np.full((2, 3), 0.05 * min(now, moving_until)),
            first_in=inserted_at is not None and now >= inserted_at,
            second_in=False,
            lifted=False,
            collided=False,
            held=True,
            opened=False,
        )
        progress.update(moment)
    assert (now, progress.ending) == (end, Ending.STUCK)
