import pytest
import torch

from learning import torch_device


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Torch's threads spin while they wait, which is slow when other tests have the cores."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch_device, "thread_count", lambda: 1)
        torch.set_num_threads(1)
        yield
