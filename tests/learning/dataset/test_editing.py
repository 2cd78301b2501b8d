import tracemalloc
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from assets.errors import InputError
from learning.dataset import writing
from learning.dataset.__main__ import main
from learning.dataset.config import DeleteConfig, FilterConfig, InspectConfig, MergeConfig
from learning.dataset.selection import meeting
from sim.task.frames import Frames
from sim.task.store import EpisodeStore
from tests.stores import assert_same_rows, load, primitives, recordings, save

KINDS = pytest.mark.parametrize("make", [recordings, primitives])


@KINDS
def test_a_merge_keeps_every_episode_and_says_where_it_came_from(tmp_path, make):
    first, second = save(tmp_path / "a", make(3)), save(tmp_path / "b", make(4, seed=1))
    main(MergeConfig(datasets=(first, f"{second}/episodes"), out=tmp_path / "both"))
    merged, originals = load(tmp_path / "both"), load(first) + load(second)
    assert [row["episode"] for row in merged] == list(range(7))
    if make is primitives:
        assert [row["state"] for row in merged] == [0, 0, 1, 2, 2, 3, 3]
    for row, original in zip(merged, originals, strict=True):
        assert row.pop("source") in (f"{first}/episodes", f"{second}/episodes")
        row["episode"] = row.pop("source_episode")
        row["state"] = original["state"] if make is primitives else row["state"]
    assert_same_rows(merged, originals)
    again = MergeConfig(datasets=(first, str(tmp_path / "both")), out=tmp_path / "again")
    assert main(again)["episodes"] == 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rate": 30.0}, "rate is 10.0 .* one task"),
        ({"note": "new"}, "'note' is absent .* --drop note"),
        ({"action": Frames(np.zeros((1, 2), np.float32), ("y", "x"))}, r"\('y', 'x'\)"),
    ],
)
def test_unlike_datasets_are_refused_before_anything_is_written(tmp_path, change, message):
    first = save(tmp_path / "a", recordings(2))
    second = save(tmp_path / "b", (row | change for row in recordings(2)))
    config = MergeConfig(datasets=(first, second), out=tmp_path / "both")
    with pytest.raises(InputError, match=message):
        main(config)
    assert not config.out.exists()
    if "note" in change:
        assert main(replace(config, drop=("note",)))["episodes"] == 4


def test_primitives_and_recordings_are_not_merged(tmp_path):
    datasets = save(tmp_path / "a", recordings(2)), save(tmp_path / "b", primitives(2))
    with pytest.raises(InputError, match=r"env is Dot-v0 .* and HangerInsert-v0"):
        main(MergeConfig(datasets=datasets, out=tmp_path / "both"))


@KINDS
def test_filter_and_delete_copy_the_right_episodes_and_leave_the_source(tmp_path, make):
    source = save(tmp_path / "a", make(6))
    rows = load(source)
    where = ("success", "episode >= 1", f"seed!={rows[4]['seed']}")
    main(FilterConfig(dataset=source, where=where, out=tmp_path / "good"))
    assert_same_rows(load(tmp_path / "good"), [rows[i] for i in (1, 2, 3, 5) if rows[i]["success"]])
    main(DeleteConfig(dataset=source, episodes=("0,", "2-4"), out=tmp_path / "less"))
    assert_same_rows(load(tmp_path / "less"), [rows[1], rows[5]])
    assert_same_rows(load(source), rows)


@pytest.mark.parametrize(
    ("command", "settings", "message"),
    [
        (DeleteConfig, {"episodes": ("9",)}, "No episode 9"),
        (DeleteConfig, {"episodes": ("0-9",)}, "would be left"),
        (DeleteConfig, {"episodes": ("0",), "store": "a/episodes"}, "has episodes already"),
        (FilterConfig, {"where": ("sucess",)}, "No column 'sucess'.*success"),
        (FilterConfig, {"where": ("success=maybe",)}, "true or false"),
        (FilterConfig, {"where": ("garment",)}, "Compare it"),
        (FilterConfig, {"drop": ("episode",)}, "Cannot drop"),
        (InspectConfig, {"episode": 9}, "No episode 9"),
    ],
)
def test_mistakes_are_explained(tmp_path, monkeypatch, command, settings, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        main(command(dataset=save("a", primitives(3)), out=tmp_path / "b", **settings))
    assert len(load("a")) == 3


def test_an_interrupted_copy_resumes_unless_its_source_has_changed(tmp_path, monkeypatch):
    config = FilterConfig(dataset=save(tmp_path / "a", recordings(5)), out=tmp_path / "b")
    append = EpisodeStore.append

    def append_twice(store, rows):
        if len(store.finished_episodes()) == 2:
            raise KeyboardInterrupt
        append(store, rows)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing, "_SHARD_BYTES", 1)
        patch.setattr(EpisodeStore, "append", append_twice)
        main(config)
    main(config)
    assert_same_rows(load(config.out), rows := load(config.dataset))
    EpisodeStore.find(config.dataset).append([rows[0] | {"episode": 9}])
    with pytest.raises(InputError, match="the dataset was"):
        main(config)


def test_inspection_describes_and_finds_what_is_not_finite(tmp_path):
    rows = list(recordings(3))
    rows[1]["pull"].values[2, 0] = np.nan
    summary = main(
        InspectConfig(dataset=save(tmp_path / "a", rows), out=tmp_path / "b", verify=True)
    )
    assert summary["not_finite"] == {"pull": [rows[1]["episode"]]}
    assert summary["steps"] == sum(row["steps"] for row in rows)
    assert summary["success"] == pytest.approx(2 / 3)
    assert summary["columns"]["phase"] == "int8[] a step: far, near"


def test_memory_does_not_grow_with_the_dataset(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_SHARD_BYTES", 2**20)
    view, peaks = Frames(np.zeros((64, 64, 64), np.uint8)), []
    append = EpisodeStore.append

    def watched(store, rows):
        append(store, rows)
        peaks[-1] = max(peaks[-1], tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes())

    for count in (16, 160):
        rows = ({"episode": episode, "view": view} for episode in range(count))
        writing.append_in_shards(EpisodeStore(source := tmp_path / f"a{count}"), rows)
        peaks.append(0)
        with monkeypatch.context() as patch:
            patch.setattr(EpisodeStore, "append", watched)
            tracemalloc.start()
            main(FilterConfig(dataset=str(source), out=tmp_path / f"b{count}"))
            tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_letter_case_counts_in_a_condition_only_where_the_values_differ_by_it():
    columns = {"episode": np.arange(3), "split": np.array(["test", "train", "Train"], object)}
    assert meeting(columns, ["split!=Test"]).tolist() == [False, True, True]
    assert meeting(columns, ["split=Train"]).tolist() == [False, False, True]
