import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from assets.errors import InputError
from assets.fabric import Fabric
from sim.physics.columns import Fault
from sim.physics.simulator import Simulator


def test_a_result_depends_on_neither_batch_nor_neighbours(simulate, falling_shirt):
    world = falling_shirt()
    alone = simulate(world)
    broken = replace(world, positions=world.positions * np.nan)
    crowd = simulate(broken, world, falling_shirt(2, edge=0.025), *[world] * 5)
    for simulator in (alone, crowd):
        simulator.advance(0.75)
    assert crowd.faults().tolist() == [Fault.UNSTABLE] + [0] * 7
    for env in (1, 7):
        assert np.array_equal(crowd.positions(env), alone.positions(0))


def test_loading_leaves_nothing_of_what_was_there(simulate, falling_shirt):
    world, larger = falling_shirt(), falling_shirt(2, edge=0.025, held=([5], [9]))
    fresh, used = simulate(world, larger), simulate(larger, larger)
    used.advance(0.5, np.array([0]))
    used.load(0, replace(larger, velocities=np.nan))
    used.advance(0.025, np.array([0]))
    used.load(0, world)
    for simulator in (fresh, used):
        simulator.advance(0.75)
    for env in range(2):
        assert np.array_equal(used.positions(env), fresh.positions(env))


def test_a_restored_state_goes_on_exactly_in_another_slot_and_simulator(simulate, falling_shirt):
    first = simulate(falling_shirt(held=([0], [])))
    first.advance(0.5)
    snapshot = first.save(0)
    second = Simulator(2)
    second.restore(1, snapshot)
    second.load(0, falling_shirt(2, edge=0.02))  # Makes the arrays grow under the restored state.
    for simulator in (first, second):
        simulator.advance(0.5, hands=np.array([[0.1, 0, 0], [0, 0, 0]]))
    assert np.array_equal(second.positions(1), first.positions(0))


def test_watching_and_counting_crossings_change_nothing(simulate, falling_shirt):
    plain, watched, calls = simulate(falling_shirt()), simulate(falling_shirt()), []
    watched.watch = (3, lambda envs: calls.append(watched.crossings(envs)))
    for simulator in (plain, watched):
        simulator.advance(0.5)
    assert len(calls) == 7
    assert np.array_equal(plain.positions(0), watched.positions(0))


def test_the_device_positions_follow_every_change(simulate, sheet):
    simulator, agree = simulate(sheet(height=0.3)), []

    def compare(_envs=None):
        positions = simulator.positions(0)
        published = simulator.device_positions().to_numpy()[0, : len(positions), :3]
        agree.append(np.array_equal(published, positions))

    compare()
    simulator.watch = (1, compare)
    simulator.advance(0.05)
    for world in (sheet(), sheet(length=0.6)):
        simulator.load(0, world)
        compare()
    assert agree == [True] * 5


def test_half_the_time_step_gives_the_same_drag(simulate, sheet):
    hands = np.array([[-0.15, 0.05, 0.017], [1.0, 1.0, 1.0]])
    simulator = simulate(
        *(sheet(0.4, 0.3, hands=hands, time_step_scale=scale) for scale in (1.0, 0.5))
    )
    simulator.advance(1.5, hands=hands + np.array([0.4, 0, 0.1]), grasp=(1, 0))
    centres = [simulator.positions(env).mean(axis=0) for env in range(2)]
    assert centres[0][0] > 0.05
    assert np.linalg.norm(centres[0] - centres[1]) < 0.01


def test_bad_requests_name_their_cause(simulate, sheet):
    simulator = simulate(sheet())
    with pytest.raises(InputError, match=r"multiple of 0\.025"):
        simulator.advance(0.03)
    with pytest.raises(InputError, match="load a world"):
        simulator.advance(0.1, np.array([1]))
    with pytest.raises(InputError, match="For a mask"):
        simulate(sheet(), sheet()).advance(0.1, np.array([False, True]))
    with pytest.raises(InputError, match="finite"):
        simulator.advance(0.1, hands=np.full((2, 3), np.nan))
    with pytest.raises(InputError, match="units"):
        simulator.load(0, sheet(edge=0.005, fabric=Fabric(density=0.02, stretch_stiffness=2e4)))
    with pytest.raises(InputError, match="fit in one batch"):
        Simulator(10**6).load(0, sheet())


def run_scene(folder, device, threads):
    path = folder / f"{device}{threads}.npz"
    command = [
        sys.executable,
        Path(__file__).with_name("device_scene.py"),
        device,
        str(threads),
        path,
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    if "device was found" in result.stderr:
        pytest.skip(f"No {device} driver is installed.")
    assert result.returncode == 0, result.stderr
    return dict(np.load(path))


def test_processes_and_thread_counts_agree_bit_for_bit(tmp_path):
    one, three = run_scene(tmp_path, "cpu", 1), run_scene(tmp_path, "cpu", 3)
    assert all(np.array_equal(one[key], three[key]) for key in one)


@pytest.mark.parametrize("device", ["vulkan", "cuda"])
def test_lanes_and_barriers_agree_with_the_cpu(tmp_path, device):
    gpu, cpu = run_scene(tmp_path, device, 1), run_scene(tmp_path, "cpu", 1)
    assert (cpu["holders"] == 0).any()
    assert not cpu["faults"].any()
    assert cpu["positions0"][cpu["positions0"][:, 0] > 0.14, 2].max() > 0.045  # On the gripper.
    for key in cpu:
        np.testing.assert_allclose(gpu[key], cpu[key], atol=1e-3, err_msg=key)
    assert np.array_equal(gpu["positions1"], gpu["positions2"])
