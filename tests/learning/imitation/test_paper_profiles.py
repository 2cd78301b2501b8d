from dataclasses import replace

import numpy as np
import pytest
import torch

from learning.imitation import profiles
from learning.imitation.blueprint import Blueprint, find_cameras
from learning.imitation.loader import Loader
from learning.imitation.network import ChunkNetwork
from learning.imitation.recordings import Recordings
from sim.task.air_task import PAPER_IMAGES, air_task
from sim.task.frames import Frames
from sim.task.peg_task import peg_task
from sim.task.store import EpisodeStore
from sim.task.table_control import TABLE_CONTROL

TASKS = {
    task.env_id: task for task in (TABLE_CONTROL, air_task(image_size=PAPER_IMAGES), peg_task())
}
CHANNELS = {"HangerInsertAir-v0": ("infrared", "direct"), "PegInsert-v0": ("current", "temporal")}


def random_recordings(task, folder):
    rng, steps = np.random.default_rng(0), 3
    spaces = {**task.observation_space, "action": task.action_space}
    row = {
        key: Frames(rng.uniform(0, 3, (steps, *space.shape)).astype(space.dtype), task.names)
        for key, space in spaces.items()
    }
    facts = {"episode": 0, "seed": 0, "env": task.env_id, "rate": task.rate, "steps": steps}
    EpisodeStore(folder).append([row | facts | {"success": True}])
    return Recordings.open([folder])


@pytest.mark.parametrize(("env", "model"), profiles.PAPER)
def test_a_published_network_builds_and_takes_a_step(env, model, tmp_path):
    data, profile = random_recordings(TASKS[env], tmp_path), profiles.PAPER[env, model]
    if model == "diffusion" and "down_dims" not in profile.lerobot:
        # LeRobot's own widths take a gigabyte, and are no choice of ours.
        profile = replace(profile, lerobot={"down_dims": (16, 32, 64)})
    channel, route = CHANNELS.get(env, (None, "direct"))
    blueprint = Blueprint(
        model=model,
        profile=profile,
        env=env,
        rate=data.rate,
        names=data.names,
        shapes=data.shapes,
        cameras=find_cameras(data.shapes),
        channel=channel,
        route=route,
    )
    loader, network = Loader(data, blueprint, tmp_path), ChunkNetwork(blueprint)
    network.fit_scales(loader, np.arange(3))
    windows = loader.windows(np.array([1]), torch.device("cpu"))
    first = next(network.vision.parameters())
    before = first.detach().clone()
    network.losses(windows)["actions"].backward()
    torch.optim.SGD(network.parameters(), lr=0.1).step()
    assert first.isfinite().all() and not torch.equal(first, before)
    if env == "HangerInsertAir-v0":
        assert windows["wrist"].shape == (1, 2, 720, 500, 3)
    else:
        with torch.no_grad():
            assert network.eval().actions(windows, [0]).shape == windows["action"].shape
