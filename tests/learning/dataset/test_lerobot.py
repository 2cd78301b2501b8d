import shutil
from dataclasses import replace

import numpy as np
import pytest

from assets import so101
from assets.errors import InputError
from learning.characterise.__main__ import CharacteriseConfig, characterise
from learning.dataset.__main__ import main
from learning.dataset.config import ExportConfig, ImportConfig
from learning.dataset.lerobot_state import split_state
from learning.imitation.recordings import Recordings
from tests.stores import assert_same_rows, load, primitives, recordings, save

STEPS = 6


@pytest.fixture(scope="module")
def lerobot_dataset(tmp_path_factory):
    """LeRobot's class, kept from the Hub and from the user's cache."""
    module = pytest.importorskip("lerobot.datasets.lerobot_dataset")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        patch.setattr("datasets.config.HF_HUB_OFFLINE", True)
        patch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path_factory.mktemp("cache"))
        yield module.LeRobotDataset


def test_lerobots_loader_opens_an_export_with_exact_depth_and_masks(tmp_path, lerobot_dataset):
    rows = list(recordings(1))
    main(ExportConfig(dataset=save(tmp_path / "a", rows), out=tmp_path / "export"))
    dataset = lerobot_dataset("local/export", root=tmp_path / "export", depth_output_unit="m")
    assert (len(dataset), dataset.fps) == (rows[0]["steps"], 10)
    assert dataset.features["action"]["names"] == ["x", "y"]
    frame, stored = (
        dataset[3],
        {name: getattr(value, "values", None) for name, value in rows[0].items()},
    )
    np.testing.assert_array_equal(frame["observation.images.depth"][0], stored["depth"][3])
    np.testing.assert_array_equal(frame["observation.images.masks"][:2], stored["masks"][3])
    np.testing.assert_array_equal(frame["observation.state"], stored["state"][3])
    colour = (255 * frame["observation.images.view"].permute(1, 2, 0)).round()
    np.testing.assert_array_equal(colour, stored["view"][3])
    assert dataset[len(dataset) - 1]["next.success"] and not frame["next.success"]
    in_millimetres = lerobot_dataset("local/export", root=tmp_path / "export")[3]
    np.testing.assert_allclose(
        in_millimetres["observation.images.depth"][0], 1e3 * stored["depth"][3]
    )


@pytest.mark.usefixtures("lerobot_dataset")
@pytest.mark.parametrize("make", [recordings, primitives])
def test_an_export_comes_back_exactly(tmp_path, make):
    source = save(tmp_path / "a", make(3))
    for _ in range(2):
        main(ExportConfig(dataset=source, out=tmp_path / "export"))
    main(ImportConfig(dataset=tmp_path / "export", out=tmp_path / "back"))
    assert_same_rows(load(tmp_path / "back"), load(source))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, lerobot_dataset):
    """As lerobot-record writes an SO-101 that also reports its currents and temperatures."""
    from lerobot.utils.feature_utils import hw_to_dataset_features

    joints = {f"{name}.pos": float for name in so101.JOINT_NAMES}
    extras = [f"{name}.{kind}" for kind in ("current", "temperature") for name in so101.JOINT_NAMES]
    observed = joints | dict.fromkeys(extras, float) | {"wrist": (64, 96, 3), "range": (64, 96, 1)}
    features = hw_to_dataset_features(observed, "observation")
    features |= hw_to_dataset_features(joints, "action")
    root = tmp_path_factory.mktemp("recorded") / "so101"
    dataset = lerobot_dataset.create(
        "local/so101", 30, features, root=root, robot_type="so_follower", video_backend="pyav"
    )
    for episode in range(2):
        for step in range(STEPS):
            pose = np.float32([90, -45, step, 0, 180, 100 * episode])
            state = np.concatenate([pose, step * np.arange(6), np.full(6, 40)], dtype=np.float32)
            frame = {
                "observation.state": state,
                "observation.images.wrist": np.full(
                    (64, 96, 3), 120 * episode + 20 * step, np.uint8
                ),
                "observation.images.range": np.full((64, 96, 1), 800 + 10 * step, np.uint16),
            }
            dataset.add_frame(frame | {"action": pose, "task": "Seat the peg"})
        dataset.save_episode(parallel_encoding=False)
    dataset.finalize()
    return root


def test_lerobots_own_recording_can_be_characterised_and_trained_on(tmp_path, recorded):
    config = ImportConfig(dataset=recorded, out=tmp_path / "a", env="PegInsert-v0", shrink=2)
    with pytest.raises(InputError, match="--units degrees"):
        main(config)
    with pytest.raises(InputError, match="in radians"):
        main(replace(config, units="unchanged", out=tmp_path / "wrong"))
    main(replace(config, units="degrees"))
    for episode, row in enumerate(load(config.out)):
        gripper = (so101.LOWER_LIMITS, so101.UPPER_LIMITS)[episode][-1]
        radians = [np.pi / 2, -np.pi / 4, 0, 0, np.pi, gripper]
        for name in ("state", "action"):
            np.testing.assert_allclose(row[name].values[0], radians, atol=1e-6)
            assert row[name].names == so101.JOINT_NAMES and row[name].values.dtype == np.float32
        np.testing.assert_array_equal(row["current"].values[2], 2 * np.arange(6))
        assert row["wrist"].values.shape == (STEPS, 32, 48, 3)
        steps = np.arange(STEPS)
        brightness = row["wrist"].values.mean(axis=(1, 2, 3))
        np.testing.assert_allclose(brightness, 120 * episode + 20 * steps, atol=4)
        np.testing.assert_allclose(row["range"].values[:, 0, 0], 0.8 + 0.01 * steps, atol=2e-3)
    summary = characterise(
        CharacteriseConfig(datasets=(str(config.out),), channel=("current",), out=tmp_path / "b")
    )
    gripper = summary["channels"]["current"]["entries"]["gripper"]
    assert gripper["zero_share"] == pytest.approx(1 / STEPS)
    training = Recordings.open([config.out])
    assert (training.env, training.rate, training.shapes["current"]) == ("PegInsert-v0", 30, [6])


def test_zero_offsets_shift_the_joints_and_not_the_gripper(tmp_path, recorded):
    config = ImportConfig(dataset=recorded, out=tmp_path / "a", units="degrees")
    main(replace(config, zero_offsets=(-90, 0, 0, 45, -90)))
    radians = [0, -np.pi / 4, 0, np.pi / 4, np.pi / 2, so101.LOWER_LIMITS[-1]]
    for name in ("state", "action"):
        np.testing.assert_allclose(load(config.out)[0][name].values[0], radians, atol=1e-6)
    with pytest.raises(InputError, match="needs --units degrees"):
        replace(config, units="unchanged", zero_offsets=(0, 0, 0, 0, 90))


@pytest.mark.parametrize(
    "missing", ["videos/*wrist", "data/*", "meta/episodes/*", "meta/info.json"]
)
def test_a_missing_file_is_explained(tmp_path, recorded, missing):
    shutil.copytree(recorded, tmp_path / "copy")
    next((tmp_path / "copy").glob(missing)).rename(tmp_path / "elsewhere")
    with pytest.raises(InputError, match=r"incomplete|no meta/info"):
        main(ImportConfig(dataset=tmp_path / "copy", out=tmp_path / "a", units="degrees"))


@pytest.mark.parametrize(
    ("names", "channels", "state", "current"),
    [
        (["a.pos", "a.current", "ab.pos", "ab.current"], (), [0, 2], [1, 3]),
        (["ab", "a", "Present_Current_a", "Present_Current_ab"], (), [1, 0], [2, 3]),
        (["a.pos", "ab.pos", "a.cur", "ab.cur"], (), [0, 1], [2, 3]),
        ([], ("current=2:4",), [0, 1], [2, 3]),
    ],
)
def test_currents_are_found_in_the_state_vector(names, channels, state, current):
    parts = split_state(4, names, ("a", "ab"), channels)
    assert {name: list(part) for name, part in parts.items()} == {
        "state": state,
        "current": current,
    }
