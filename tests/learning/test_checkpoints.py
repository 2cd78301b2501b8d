import pytest
import safetensors.torch
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from learning import checkpoints
from learning.checkpoints import half_precision, load_checkpoint, save_checkpoint


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    tensors = half_precision(torch.nn.Linear(3, 2))
    save_checkpoint(tmp_path / "net.safetensors", "toy", tensors, {"note": "<b>é"})
    return tmp_path / "net.safetensors"


def test_a_checkpoint_comes_back_with_its_facts(path):
    checkpoint, network = load_checkpoint(path, "toy"), torch.nn.Linear(3, 2)
    checkpoint.load_into(network)
    assert checkpoint.facts == {"note": "<b>é"}
    assert torch.equal(network.weight.half(), checkpoint.tensors["weight"])


@settings(
    derandomize=True, max_examples=200, suppress_health_check=list(HealthCheck), deadline=None
)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_any_changed_byte_or_lost_end_is_refused_unless_it_changes_nothing(path, place, flip, cut):
    data = bytearray(path.read_bytes())
    at = int(place * len(data))
    data[at] ^= flip
    damaged = path.with_name("damaged.safetensors")
    damaged.write_bytes(data[:at] if cut else data)
    try:
        loaded = load_checkpoint(damaged, "toy")
    except InputError as error:
        assert "damaged.safetensors" in str(error)
    else:
        whole = load_checkpoint(path, "toy")
        assert loaded.facts == whole.facts
        assert all(torch.equal(loaded.tensors[name], whole.tensors[name]) for name in whole.tensors)


def test_each_misfit_is_named(path, monkeypatch):
    with pytest.raises(InputError, match="holds toy, not keypoints"):
        load_checkpoint(path, "keypoints")
    with pytest.raises(InputError, match=r"weight is \(2, 3\) in the file and \(2, 4\)"):
        load_checkpoint(path, "toy").load_into(torch.nn.Linear(4, 2))
    with pytest.raises(InputError, match="There is no"):
        load_checkpoint(path.with_name("other"), "toy")
    save_checkpoint(path, "toy", {"weight": torch.tensor([torch.nan])}, {})
    with pytest.raises(InputError, match="not finite"):
        load_checkpoint(path, "toy")
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "FORMAT_VERSION", 2)
        save_checkpoint(path, "toy", {}, {})
    with pytest.raises(InputError, match="Upgrade"):
        load_checkpoint(path, "toy")
    safetensors.torch.save_file({"weight": torch.ones(1)}, path)
    with pytest.raises(InputError, match="not a Clotheshorse checkpoint"):
        load_checkpoint(path, "toy")


def test_a_pickle_is_never_loaded(path):
    torch.save({"weight": torch.ones(1)}, path)
    with pytest.raises(InputError, match="damaged"):
        load_checkpoint(path, "toy")
