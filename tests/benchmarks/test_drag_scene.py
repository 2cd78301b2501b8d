import time

import numpy as np
import pytest

from assets.errors import InputError
from benchmarks.drag_scene import DragRun, DragScene


def test_placement_mass_and_pins(two_layers):
    scene = DragScene(*two_layers)
    np.testing.assert_allclose(scene.vertices.min(axis=0), [-0.06, -0.06, 0.02])
    np.testing.assert_allclose(scene.vertices.max(axis=0), [0.06, 0.06, 0.05])
    assert scene.mass == pytest.approx(0.2 * 2 * 0.12**2)
    pinned_mm = {tuple(point) for point in np.round(scene.vertices[scene.pins] * 1000)}
    assert pinned_mm == {(0, 15, 50), (0, 0, 50), (0, 30, 50), (-15, 15, 50), (15, 15, 50)}


def test_the_pins_wait_then_rise_then_travel(two_layers):
    offsets = [DragScene(*two_layers).pin_offset(t) for t in (0.5, 1.5, 2.0, 2.5, 3.0)]
    expected = [[0, 0, 0], [0, 0, 0.075], [0, 0, 0.15], [0.1, 0, 0.15], [0.2, 0, 0.15]]
    np.testing.assert_allclose(offsets, expected)


def test_play_snapshots_each_phase_and_times_only_the_steps(two_layers):
    scene, times = DragScene(*two_layers), []

    def read_vertices():
        time.sleep(0.1)
        return scene.vertices + times[-1]

    run = scene.play(timestep=0.25, step=times.append, read_vertices=read_vertices)
    np.testing.assert_allclose(times, np.arange(1, 13) / 4)
    np.testing.assert_allclose(run.snapshots[:, 0, 2] - 0.02, [1, 2, 3])
    assert run.simulated_seconds == 3


def measure(scene, *, drag=0.08, scale=1.0, poke=0.0):
    lifted = scene.vertices.copy()
    lifted[scene.pins[0]] += np.array([0.1, 0.03, -1.0]) * poke
    snapshots = np.stack([scene.vertices, lifted, scene.vertices * scale + [drag, 0, 0]])
    run = DragRun(snapshots=snapshots, simulated_seconds=3, cpu_seconds=1)
    return scene.measure(run)


def test_metrics_of_a_known_motion(two_layers):
    metrics = measure(DragScene(*two_layers), scale=1.04)
    assert (metrics.p99_stretch, metrics.crossings, metrics.drag) == pytest.approx((0.04, 0, 0.08))
    assert metrics.correct


@pytest.mark.parametrize(
    "fault", [{"drag": 0.05}, {"drag": 0.12}, {"scale": 1.06}, {"poke": 0.04}, {"poke": np.nan}]
)
def test_each_fault_alone_makes_a_run_incorrect(two_layers, fault):
    assert not measure(DragScene(*two_layers), **fault).correct


def test_loose_vertices_are_refused(two_layers):
    vertices, faces = two_layers
    with pytest.raises(InputError, match="every vertex"):
        DragScene(vertices, faces[:100])
