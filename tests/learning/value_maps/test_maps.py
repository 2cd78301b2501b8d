import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from learning.value_maps.augmentation import spoil
from learning.value_maps.config import LossWeights
from learning.value_maps.losses import pair_losses
from learning.value_maps.network import Architecture, ValueMaps
from learning.value_maps.policy import ValueMapPolicy
from learning.value_maps.samples import Batch
from learning.value_maps.view import SIZE, View, pixel_places
from sim.task.actions import action_to_points, points_to_action
from sim.task.collar import NOMINAL
from sim.task.primitives import PRIMITIVES
from sim.task.top_down import pixel_to_world

GRID = pixel_places()
PUBLISHED = LossWeights(pessimism=0, hindsight=0, foresight=0)


def observations(count):
    rng = np.random.default_rng(0)
    return {
        "height": rng.uniform(0, 0.05, (count, 128, 128)).astype(np.float32),
        "masks": rng.integers(0, 2, (count, 3, 128, 128), np.uint8),
        "stage": np.arange(count) % 2,
        "collar": (NOMINAL + rng.uniform(-1, 1, (count, 3)) * (0.05, 0.05, 0.5)).astype(np.float32),
    }


@pytest.fixture(scope="module")
def policy():
    torch.manual_seed(0)
    return ValueMapPolicy(ValueMaps("improved"))


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.tuples(st.floats(-0.05, 0.05), st.floats(0.45, 0.55), st.floats(-0.6, 0.6)))
def test_each_pixel_of_the_view_shows_the_table_point_that_it_stands_for(collar):
    view, collars = View(PRIMITIVES["improved"].boxes[0]), np.array([collar])
    table = pixel_to_world(np.stack(np.meshgrid(*2 * [np.arange(128) + 0.5]), axis=-1))
    seen = view.crop(torch.tensor(table).permute(2, 0, 1)[None], collars).permute(0, 2, 3, 1)
    inner = np.s_[:, 8:-8, 8:-8]
    np.testing.assert_allclose(
        seen[inner], view.to_table(GRID[None].numpy(), collars)[inner], atol=1e-6
    )
    np.testing.assert_allclose(
        view.from_table(seen.numpy(), collars)[inner], GRID[None][inner], atol=1e-5
    )


@pytest.mark.parametrize("primitives", PRIMITIVES)
def test_the_view_holds_its_boxes_whole(primitives):
    for boxes in PRIMITIVES[primitives].boxes:
        allowed = View(boxes).allowed()
        assert allowed.sum() == allowed[:, 1:-1, 1:-1].sum()
        assert allowed.sum(dim=(1, 2)).min() > 100


def test_the_losses_are_the_papers_equations_when_the_additions_are_off(policy):
    pair, crops = policy.networks.pairs[0], torch.rand(2, 4, SIZE, SIZE)
    places = torch.stack([GRID[20, 35], GRID[40, 25]]).expand(2, 2, 2)
    inserted = torch.tensor([1.0, 0.0])
    first, second = pair_losses(pair, Batch(crops, places, inserted, 0 * inserted), PUBLISHED)
    lift = pair.second(crops, places[:, 0]).sigmoid()
    bce = torch.nn.functional.binary_cross_entropy
    assert second.item() == pytest.approx(bce(lift[:, 40, 25], inserted).item(), rel=1e-4)
    possible = (lift[:, pair.allowed[1]].amax(dim=1) > 0.5).float()
    press = pair.first(crops).sigmoid()
    assert first.item() == pytest.approx(bce(press[:, 20, 35], possible).item(), rel=1e-4)


def test_the_maps_learn_where_success_lies_and_the_second_follows_the_first():
    torch.manual_seed(0)
    pair = ValueMaps("improved", architecture=Architecture(widths=(8, 16, 32))).pairs[0]
    optimizer = torch.optim.AdamW(pair.parameters(), 5e-3)
    crops, step = torch.zeros(8, 4, SIZE, SIZE), torch.tensor([-0.25, 0.3])
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 200)
    for _ in range(200):
        first = pair.places(0)[torch.randint(len(pair.places(0)), (8,))] * torch.tensor([0.6, 1])
        batch = Batch(crops, torch.stack([first, first + step], 1), torch.ones(8), torch.ones(8))
        optimizer.zero_grad()
        sum(pair_losses(pair, batch, LossWeights())).backward()
        optimizer.step()
        schedule.step()
    first = pair.places(0)[::10] * torch.tensor([0.6, 1])
    logits = pair.in_box(pair.second(torch.zeros(len(first), 4, SIZE, SIZE), first), 1)
    errors = (pair.places(1)[logits.argmax(dim=1)] - first - step).norm(dim=1)
    ignoring_the_first = (first - first.mean(dim=0)).norm(dim=1)
    assert errors.mean() < 0.5 * ignoring_the_first.mean()


def test_augmentation_changes_pictures_but_keeps_them_pictures():
    torch.manual_seed(0)
    crops = torch.cat([torch.full((200, 1, SIZE, SIZE), 0.02), torch.ones(200, 3, SIZE, SIZE)], 1)
    spoilt = spoil(crops)
    assert 0.05 < (spoilt[:, 2].amax(dim=(1, 2)) == 0).float().mean() < 0.3
    assert 0.95 < spoilt[:, 1].mean() < 1
    assert 0.004 < spoilt[:, 0].std() < 0.01
    assert spoilt[:, 1:].min() >= 0


def test_one_observation_a_batch_and_tensors_give_the_same_actions_inside_the_boxes(policy):
    batch = observations(4)
    actions = policy(batch)
    assert np.array_equal(policy({key: values[3] for key, values in batch.items()}), actions[3])
    assert np.array_equal(policy({key: torch.tensor(v) for key, v in batch.items()}), actions)
    assert np.array_equal(policy(batch | {"masks": batch["masks"] * 255}), actions)
    points = action_to_points(actions, batch["stage"], batch["collar"])
    np.testing.assert_allclose(points_to_action(points), actions, atol=1e-6)


def test_exploring_depends_on_each_envs_generator_alone(policy):
    batch, seeds = observations(4), range(4)
    actions = policy(batch, [np.random.default_rng(seed) for seed in seeds], temperature=1.0)
    alone = policy({key: v[2:3] for key, v in batch.items()}, [np.random.default_rng(2)], 1.0)
    assert np.array_equal(alone[0], actions[2])
    assert not np.array_equal(actions, policy(batch))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"height": np.full((2, 128, 128), 25.0)}, "metres"),
        ({"height": np.full((2, 128, 128), np.nan)}, "finite"),
        ({"masks": np.zeros((2, 128, 128, 3))}, "masks must have the shape"),
        ({"stage": np.array([0, 2])}, "0 or 1"),
    ],
)
def test_a_bad_observation_is_refused(policy, changes, cause):
    with pytest.raises(InputError, match=cause):
        policy(observations(2) | changes)


def test_a_checkpoint_for_another_observation_is_refused(policy, tmp_path, monkeypatch):
    policy.save(tmp_path, {})
    ValueMapPolicy.load(tmp_path)
    monkeypatch.setattr("sim.task.top_down.MASKS", ("garment", "hanger", "neckline"))
    with pytest.raises(InputError, match="does not fit the env: it was trained with the masks"):
        ValueMapPolicy.load(tmp_path)
