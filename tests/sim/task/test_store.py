import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from assets.errors import InputError
from sim.task.store import EpisodeStore, to_numpy


def row(episode):
    rng = np.random.default_rng(episode)
    return {
        "episode": episode,
        "garment": f"tröja {episode}",
        "success": episode % 2 == 0,
        "height": rng.random((3, 32, 32), dtype=np.float32),
        "masks": rng.integers(0, 2, (3, 3, 32, 32), dtype=np.uint8),
    }


@pytest.fixture
def store(tmp_path):
    store = EpisodeStore(tmp_path / "episodes")
    store.append([row(3), row(0), row(4)])
    store.append([row(1), row(2)])
    return store


def test_read_gives_chosen_columns_in_episode_order(store):
    table = store.read(["height", "garment"])
    assert table.column_names == ["height", "garment"]
    assert table["garment"].to_pylist() == [f"tröja {i}" for i in range(5)]
    expected = np.stack([row(i)["height"] for i in range(5)])
    np.testing.assert_array_equal(to_numpy(table["height"]), expected, strict=True)


def test_pandas_and_pyarrow_open_the_folder_despite_a_draft(store):
    (store.folder / ".shard-000000005.parquet.draft").write_bytes(b"PAR1 half a shard")
    frame = pd.read_parquet(store.folder).set_index("episode")
    np.testing.assert_array_equal(frame.masks[4].reshape(3, 3, 32, 32), row(4)["masks"])
    assert pyarrow.dataset.dataset(store.folder).count_rows() == 5
    assert store.finished_episodes() == set(range(5))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    values=hnp.arrays(
        st.sampled_from(["bool", "uint8", "int16", "uint64", "float16", "float32", "float64"]),
        hnp.array_shapes(min_dims=1, max_dims=4, max_side=7),
    ),
    shard_size=st.integers(1, 4),
    batch_size=st.integers(1, 8),
)
def test_batches_return_exactly_what_was_appended(values, shard_size, batch_size):
    rows = [{"episode": i, "value": value} for i, value in enumerate(values)]
    with tempfile.TemporaryDirectory() as folder:
        for start in range(0, len(rows), shard_size):
            EpisodeStore(folder).append(rows[start : start + shard_size])
        batches = [batch["value"] for batch in EpisodeStore(folder).batches(["value"], batch_size)]
    assert all(len(batch) == batch_size for batch in batches[:-1])
    assert all(batch.flags.writeable for batch in batches)
    np.testing.assert_array_equal(np.concatenate(batches), values, strict=True)


def test_streaming_holds_only_a_small_part_of_the_store(tmp_path):
    store = EpisodeStore(tmp_path)
    image = np.zeros(2**15)
    for start in range(0, 80, 4):
        store.append([{"episode": start + i, "image": image} for i in range(4)])
    before = pa.total_allocated_bytes()
    peak = max(pa.total_allocated_bytes() for _ in store.batches(["image"], 3))
    assert peak - before < 20 * image.nbytes


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row(2)], "Episode 2 .* twice"),
        ([row(7), row(7)], "Episode 7 .* twice"),
        ([row(7) | {"episode": "7"}], "integer 'episode'"),
        ([row(7), row(8) | {"extra": 1}], "lack .*extra"),
        ([row(7) | {"extra": 1}], "'extra' is absent in the store"),
        ([row(7) | {"height": np.zeros((3, 32, 32))}], "'height' is .*float.* and .*double"),
        ([row(7), row(8) | {"height": np.zeros(2, np.float32)}], "one dtype and shape"),
        ([row(7) | {"garment": None}], "'garment' holds object"),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(store, rows, message):
    with pytest.raises(InputError, match=message):
        EpisodeStore(store.folder).append(rows)
    assert store.finished_episodes() == set(range(5))


def test_unknown_columns_and_empty_stores_are_explained(store, tmp_path):
    with pytest.raises(InputError, match=r"No column 'heigth'.*'height'"):
        store.read(["heigth"])
    empty = EpisodeStore(tmp_path / "nothing")
    assert empty.finished_episodes() == set()
    with pytest.raises(InputError, match="No episodes"):
        next(empty.batches(["height"], 4))


@pytest.mark.parametrize(
    ("metadata", "message"),
    [({"clotheshorse.format_version": "2"}, "version 2.*Upgrade"), ({}, "not an episode shard")],
)
def test_newer_and_foreign_files_are_refused(store, metadata, message):
    pq.write_table(pa.table({"episode": [9]}, metadata=metadata), store.folder / "other.parquet")
    with pytest.raises(InputError, match=message):
        store.finished_episodes()


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-100], lambda data: b"", lambda data: data[:5000] + b"??" + data[5002:]],
    ids=["cut short", "empty", "changed bytes"],
)
def test_a_damaged_shard_is_named(store, damage):
    shard = store.folder / "shard-000000001.parquet"
    shard.write_bytes(damage(shard.read_bytes()))
    with pytest.raises(InputError, match=r"shard-000000001\.parquet is damaged"):
        store.read()


WRITER = """
import sys
import numpy as np
from sim.task.store import EpisodeStore

store = EpisodeStore(sys.argv[1])
todo = sorted(set(range(120)) - store.finished_episodes())
for start in range(0, len(todo), 3):
    keys = todo[start : start + 3]
    store.append([{"episode": i, "noise": np.random.default_rng(i).random(30_000)} for i in keys])
"""


def test_killing_the_writer_mid_shard_loses_and_doubles_nothing(tmp_path):
    store = EpisodeStore(tmp_path)
    command = [sys.executable, "-c", WRITER, tmp_path]
    project = Path(__file__).parents[3]
    committed = set()
    for shards in (1, 5, 9):
        writer = subprocess.Popen(command, cwd=project)
        while writer.poll() is None and not (
            len(list(tmp_path.glob("*.parquet"))) >= shards and any(tmp_path.glob(".*"))
        ):
            time.sleep(0.001)
        writer.kill()
        assert writer.wait() == -signal.SIGKILL or shards > 1
        assert store.finished_episodes() >= committed
        committed = store.finished_episodes()
    subprocess.run(command, cwd=project, check=True)

    table = store.read()
    assert table["episode"].to_pylist() == list(range(120))
    expected = [np.random.default_rng(i).random(30_000) for i in range(120)]
    np.testing.assert_array_equal(to_numpy(table["noise"]), expected)
    assert not any(tmp_path.glob(".*"))


@pytest.mark.parametrize("scheme", ["file://", "mock://", "fsspec+memory://"])
def test_a_store_works_at_a_uri(tmp_path, scheme):
    store = EpisodeStore(f"{scheme}{tmp_path}/episodes")
    assert store.finished_episodes() == set()
    store.append([row(2), row(0)])
    store.append([row(1)])
    assert [each["episode"] for each in store.rows(episodes={1, 2})] == [2, 1]
    np.testing.assert_array_equal(to_numpy(store.read(["masks"])["masks"])[1], row(1)["masks"])
    with pytest.raises(InputError, match="twice"):
        store.append([row(1)])
    assert (tmp_path / "episodes").exists() == (scheme == "file://")
    if scheme != "mock://":  # Each mock is a new, empty filesystem.
        assert EpisodeStore.find(f"{scheme}{tmp_path}").finished_episodes() == {0, 1, 2}


def test_a_dataset_is_found_by_its_run_or_its_episodes(store, tmp_path):
    for name in (tmp_path, f"{tmp_path}/", store.folder):
        assert EpisodeStore.find(name).folder == store.folder
    for name in (tmp_path / "nothing", store.folder / "shard-000000000.parquet"):
        with pytest.raises(InputError, match="No episodes"):
            EpisodeStore.find(name)
    with pytest.raises(InputError, match="Cannot open"):
        EpisodeStore("unknown://place")
