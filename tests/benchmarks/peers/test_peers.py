import sys

import numpy as np
import pytest

from assets.errors import InputError
from benchmarks.drag_scene import DragScene
from benchmarks.peers import mujoco_flex, newton_vbd


def test_mujoco_carries_the_pinned_layer_and_leaves_the_other_on_the_table(two_layers):
    pytest.importorskip("mujoco")
    scene = DragScene(*two_layers, phase_seconds=0.4)
    run = mujoco_flex.run(scene)
    for snapshot, seconds in zip(run.snapshots, (0.4, 0.8, 1.2), strict=True):
        targets = scene.vertices[scene.pins] + scene.pin_offset(seconds)
        np.testing.assert_allclose(snapshot[scene.pins], targets, atol=0.012)
    np.testing.assert_allclose(run.snapshots[2, :81, 2], 0.004, atol=0.002)
    assert scene.measure(run).p99_stretch < 0.05


@pytest.mark.parametrize(("peer", "library"), [(mujoco_flex, "mujoco"), (newton_vbd, "newton")])
def test_a_missing_library_names_the_extra(two_layers, monkeypatch, peer, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=f"{library} is not installed.*--extra benchmarks"):
        peer.run(DragScene(*two_layers))
