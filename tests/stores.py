"""Small stores of both kinds, and their comparison."""

import numpy as np

from sim.task.frames import Frames
from sim.task.playing import play
from sim.task.store import EpisodeStore
from tests.dot_task import DotScene


def recordings(count, seed=0):
    """Of the dot task, with depth and masks added. Every third has failed."""
    scene, rng = DotScene(), np.random.default_rng(seed)
    expert = scene.make_expert(demonstrating=True)
    starts = scene.starts(seed, count, testing=False)
    for row in play(scene.make_cell(2, "cpu", None), expert, starts, record=True):
        yield row | {
            "success": row["episode"] % 3 != 2,
            "depth": Frames(rng.uniform(0.2, 1.5, (row["steps"], 18, 24)).astype(np.float32)),
            "masks": Frames(rng.integers(0, 2, (row["steps"], 2, 18, 24), np.uint8)),
        }


def primitives(count, seed=0):
    """Rows like those of HangerInsert-v0. In every other, the first primitive has failed."""
    rng = np.random.default_rng(seed)
    for episode in range(count):
        actions = rng.uniform(-1, 1, (2, 4)).astype(np.float32)
        if episode % 2:
            actions[1] = np.nan
        yield {
            "episode": episode,
            "state": episode // 2,
            "seed": int(rng.integers(2**63)),
            "garment": f"tröja {episode}",
            "success": episode % 2 == 0,
            "height": rng.random((2, 16, 16), np.float32),
            "masks": rng.integers(0, 2, (2, 3, 16, 16), np.uint8),
            "collar": rng.random((2, 3), np.float32),
            "actions": actions,
            "coverage": rng.random(2, np.float32),
        }


def save(folder, rows):
    """As the run folder `folder`, in two shards. Returns it as a user would name it."""
    store, rows = EpisodeStore(f"{folder}/episodes"), list(rows)
    store.append(rows[1::2])
    store.append(rows[::2])
    return str(folder)


def load(dataset):
    return sorted(EpisodeStore.find(dataset).rows(), key=lambda row: row["episode"])


def assert_same_rows(first, second):
    for one, other in zip(first, second, strict=True):
        assert one.keys() == other.keys()
        for name, value in one.items():
            if isinstance(value, Frames):
                assert value.names == other[name].names
                np.testing.assert_array_equal(value.values, other[name].values, strict=True)
            else:
                np.testing.assert_array_equal(value, other[name], strict=True)
