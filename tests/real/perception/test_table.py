import json

import numpy as np
import pytest

from assets.errors import InputError
from benchmarks.perception import PerceptionBenchmarkConfig, measure_perception
from learning.keypoints.detector import KeypointDetector
from real.perception.settings import PerceptionSection
from real.perception.table import TablePerception
from sim.envs import make_workcell
from sim.scene_config import SceneConfig
from sim.sensors.reprojection import reproject
from sim.task.camera import head_camera
from sim.wardrobe import Wardrobe

pytest.importorskip("cv2")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Folders with tiny random models, saved as the real ones are."""
    t = pytest.importorskip("transformers")
    import torch

    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "clothes", "garment", "hanger"]
    words += [f"w{at}" for at in range(1012 - len(words))] + ["."]
    words[2:4], words[101:103] = words[101:103], words[2:4]  # The model knows BERT's ids.
    layer = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    dino = t.GroundingDinoConfig(
        backbone_config=t.SwinConfig(
            embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_indices=[2, 3, 4]
        ),
        text_config=t.BertConfig(vocab_size=len(words), intermediate_size=16, **layer),
        **{f"{part}_ffn_dim": 32 for part in ("encoder", "decoder")},
        **{"d_model": 32, "num_queries": 4, "encoder_layers": 1, "decoder_layers": 2},
    )
    hiera = t.Sam2HieraDetConfig(
        hidden_size=8,
        image_size=128,
        blocks_per_stage=[1, 1, 1, 1],
        embed_dim_per_stage=[8, 16, 32, 64],
        global_attention_blocks=[],
    )
    sam = t.Sam2Config(
        vision_config=t.Sam2VisionConfig(
            backbone_config=hiera,
            backbone_channel_list=[64, 32, 16, 8],
            backbone_feature_sizes=[[32, 32], [16, 16], [8, 8]],
            fpn_hidden_size=32,
        ),
        prompt_encoder_config={"hidden_size": 32, "image_size": 128},
        mask_decoder_config={"hidden_size": 32, "mlp_dim": 32, "iou_head_hidden_dim": 32},
    )
    depth = t.DepthAnythingConfig(
        backbone_config=t.Dinov2Config(
            **layer | {"num_hidden_layers": 4},
            out_indices=[1, 2, 3, 4],
            reshape_hidden_states=False,
        ),
        reassemble_hidden_size=16,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        head_hidden_size=8,
    )
    parts = {
        "box_model": (
            t.GroundingDinoForObjectDetection(dino),
            t.GroundingDinoProcessor(
                t.GroundingDinoImageProcessor(size={"shortest_edge": 128, "longest_edge": 200}),
                t.BertTokenizer({word: at for at, word in enumerate(words)}),
            ),
        ),
        "mask_model": (
            t.Sam2Model(sam),
            t.Sam2Processor(t.Sam2ImageProcessor(size={"height": 128, "width": 128})),
        ),
        "depth_model": (
            t.DepthAnythingForDepthEstimation(depth),
            t.DPTImageProcessor(size={"height": 56, "width": 56}),
        ),
    }
    folders = {name: str(tmp_path_factory.mktemp(name)) for name in parts}
    for name, folder in folders.items():
        for part in parts[name]:
            part.save_pretrained(folder)
    return folders


def test_true_labels_give_the_simulators_view_and_a_grasp_that_takes_the_hanger():
    cell, camera, env = make_workcell(1, Wardrobe(SceneConfig())), head_camera(), np.zeros(1, int)
    cell.reset(env, np.array([3]), {}, hanger_lies=True)
    images = cell.depth_images(env, camera)
    frame = {"depth": images.depth[0], "labels": images.labels[0]}
    perception = TablePerception(PerceptionSection(), camera)
    heights, masks = perception.look(frame)
    ideal = reproject(images.depth, images.labels, camera)
    assert abs(heights - ideal.heights.to_numpy()[0]).mean() < 3e-4
    assert (masks != ideal.masks.to_numpy()[0]).sum() < 0.02 * masks.sum()
    keypoints, X_world_gripper = perception.grasp(frame, KeypointDetector.load())
    assert X_world_gripper[2, 2] == pytest.approx(-np.sqrt(0.5), abs=0.05)
    assert cell.take_hanger(0, keypoints)


def test_the_models_load_from_folders_and_run(models, camera, slab):
    from real.perception.models import GroundingDino

    colour = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    frame = {"colour": colour, "depth": slab[0], "labels": slab[1]}
    perception = TablePerception(PerceptionSection(**models, emulated_labels=False), camera)
    assert (perception.segment(frame) != slab[1]).any()
    heights, masks = perception.look(frame)
    assert np.isfinite(heights).all() and masks.shape == (3, 128, 128)
    left, top, right, bottom = GroundingDino(models["box_model"], 1e-6)(colour, "Hanger")
    assert left < right and top < bottom
    assert GroundingDino(models["box_model"], 1.0)(colour, "hanger") is None


def test_a_folder_without_the_model_is_refused(models, camera, tmp_path):
    frame = {"colour": np.zeros((120, 160, 3), np.uint8)}
    for folder in (str(tmp_path), models["depth_model"]):
        section = PerceptionSection(**models | {"mask_model": folder})
        with pytest.raises(InputError, match=folder):
            TablePerception(section, camera).segment(frame)


def test_frames_that_do_not_fit_are_refused(camera, slab):
    perception, (depth, labels) = TablePerception(PerceptionSection(), camera), slab
    for frame in ({}, {"depth": depth[1:]}, {"depth": (1000 * depth).astype(np.uint16)}):
        with pytest.raises(InputError, match="depth"):
            perception.look(frame | {"labels": labels})
    with pytest.raises(InputError, match="No hanger"):
        perception.grasp({"depth": depth, "labels": labels.clip(0, 2)}, None)


def test_the_benchmark_scores_and_resumes(models, tmp_path):
    config = PerceptionBenchmarkConfig(
        out=tmp_path, garments=1, boxes="true", mask_model=models["mask_model"]
    )
    measure_perception(config)
    written = (tmp_path / "garment-000.json").stat().st_mtime_ns
    measure_perception(config)
    assert (tmp_path / "garment-000.json").stat().st_mtime_ns == written
    scores = json.loads((tmp_path / "summary.json").read_text())["scores"]
    assert scores["IoU of the garment in the picture, lying"]["mean"] < 0.5
