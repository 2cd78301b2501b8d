"""Times each interface that users call. Every function expects a process of its own."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.memory import peak_megabytes
from sim.device import DeviceName

type Figures = dict[str, float]


def _seconds(work: Callable[[], Any], least: float = 0.5) -> float:
    """The mean time of `work`, after one call that warms it up."""
    work()
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < least:
        work()
        calls += 1
    return elapsed / calls


def time_parts(
    device: DeviceName, seed: int, batch: int, edge_length: float, threads: int | None
) -> Figures:
    """The solver and the sensors, on copies of one start state whose collar is dragged."""
    from sim.task.workcell import Grip, Hand, Move

    env: Any = gym.make_vec(
        "sim:HangerInsert-v0",
        batch,
        device=device,
        threads=threads,
        edge_length=edge_length,
        density=0.2,
        stretch_stiffness=200.0,
        bending_stiffness=2e-5,
    )
    env.reset(seed=[seed] * batch)
    cell, envs = env.workcell, np.arange(batch)
    X_world_hanger = cell.hanger_poses(envs)

    def move(seconds: float, to: tuple[float, float, float], grip: Grip = Grip.KEEP) -> None:
        position = np.tile(to, (batch, 1))
        cell.move(
            envs,
            Move(
                seconds=seconds,
                hand=Hand.LEFT,
                grip=grip,
                position=position,
                X_world_hanger=X_world_hanger,
            ),
        )
        cell.simulator.faults()  # Waits for the device.

    move(0.025, (-0.06, 0.38, 0.03))
    started = time.perf_counter()
    move(1.0, (0.05, 0.48, 0.15), Grip.CLOSE)
    return {
        "simulated_seconds_per_second": batch / (time.perf_counter() - started),
        "vertices": len(cell.setups[0].mesh.vertices),
        "observations_per_second": batch / _seconds(lambda: cell.observe(False)),
        "ray_tests_per_second": 3 * batch / _seconds(lambda: cell.coverage(envs)),
        "peak_megabytes": peak_megabytes(),
    }


def time_env(device: DeviceName, seed: int, batch: int, threads: int | None) -> Figures:
    """At least 8 episodes of the heuristic, through `gym.make` or for a batch `gym.make_vec`."""
    from sim.experts import heuristic_actions

    settings: dict[str, Any] = {"device": device, "threads": threads}
    env: Any = (
        gym.make("sim:HangerInsert-v0", **settings)
        if batch == 1
        else gym.make_vec("sim:HangerInsert-v0", batch, autoreset_mode="Disabled", **settings)
    )
    cell, envs, rounds = env.unwrapped.workcell, np.arange(batch), -(-8 // batch)
    generators = np.random.default_rng(seed).spawn(batch)
    started = time.perf_counter()
    for index in range(rounds):
        seen, _ = env.reset(seed=seed + index * batch)
        for _ in range(2):
            seen = {key: values[None] if batch == 1 else values for key, values in seen.items()}
            actions = heuristic_actions(cell, seen, envs, generators)
            seen, _, ended, _, _ = env.step(actions[0] if batch == 1 else actions)
            if np.all(ended):
                break
    elapsed = time.perf_counter() - started
    return {
        "episodes_per_second": rounds * batch / elapsed,
        "simulated_seconds_per_second": cell.simulator.simulated_seconds / elapsed,
        "peak_megabytes": peak_megabytes(),
    }


def time_control(
    device: DeviceName, seed: int, task: str, batch: int, threads: int | None
) -> Figures:
    """The scripted expert in a control env, for 30 s of each env's time, resets included."""
    from sim.control.scenes import scene_class

    env: Any = gym.make_vec(f"sim:{task}", batch, device=device, threads=threads)
    env.reset(seed=seed + batch)  # Compiles.
    cell, envs = env.workcell, np.arange(batch)
    expert, steps = scene_class(task)().make_expert(demonstrating=False), round(30 * cell.task.rate)
    started, fresh = time.perf_counter(), envs
    env.reset(seed=seed)
    ended = np.zeros(batch, bool)
    for _ in range(steps):
        if len(fresh):
            expert.reset(cell, fresh, seed + fresh)
        actions = np.zeros(env.action_space.shape, np.float32)
        if not ended.all():
            actions[~ended] = expert.act(cell, envs[~ended])
        fresh = envs[ended]  # The next step resets those.
        _, _, terminated, truncated, _ = env.step(actions)
        ended = terminated | truncated
    rate = batch * steps / (time.perf_counter() - started)
    return {
        "steps_per_second": rate,
        "simulated_seconds_per_second": rate / cell.task.rate,
        "peak_megabytes": peak_megabytes(),
    }


def time_policy(device: DeviceName, seed: int, batch: int) -> Figures:
    """The shipped policy on one thread, from an observation to an action."""
    from learning.torch_device import start_torch
    from learning.value_maps.policy import ValueMapPolicy
    from sim.task.collar import find_collars

    policy = ValueMapPolicy.load(device=start_torch(device, threads=1))
    observation, _ = gym.make("sim:HangerInsert-v0").reset(seed=seed)
    seen = {key: np.stack([values] * batch) for key, values in observation.items()}
    seconds = _seconds(lambda: policy(seen | {"collar": find_collars(seen["masks"])}), least=2.0)
    return {"milliseconds_per_decision": 1000 * seconds / batch}


def time_first_step(device: DeviceName, seed: int) -> Figures:
    """From starting Python to the end of the first `step`, with warm caches."""
    code = (
        f"import gymnasium as gym; env = gym.make('sim:HangerInsert-v0', device={device!r}); "
        f"env.reset(seed={seed}); env.step([0.0, 0.0, -0.15, 0.15])"
    )
    return {"seconds": _seconds(lambda: subprocess.run([sys.executable, "-c", code], check=True))}


def time_command(device: DeviceName, seed: int, batch: int) -> Figures:
    """`sim.generate` from start to exit, without cached starts or animations; then its loader."""
    from sim.task.store import EpisodeStore

    with tempfile.TemporaryDirectory() as out:
        flags = (
            f"--garments {min(batch, 144)} --episodes-per-garment {-(-batch // 144)} --seed {seed} "
        )
        flags += f"--device {device} --animations 0 --start-cache None"
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "sim.generate", *flags.split(), "--out", out],
            check=True,
            capture_output=True,
        )
        elapsed = time.perf_counter() - started
        store = EpisodeStore(f"{out}/episodes")
        episodes = len(store.finished_episodes())
        columns = ["height", "masks", "actions", "success"]
        loading = _seconds(lambda: sum(1 for _ in store.batches(columns, 64)))
    return {
        "episodes_per_second": episodes / elapsed,
        "loaded_episodes_per_second": episodes / loading,
        "peak_megabytes": peak_megabytes(resource.RUSAGE_CHILDREN),
    }
