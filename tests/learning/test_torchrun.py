import json
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from learning.trainer import Trainer
from learning.value_maps.policy import ValueMapPolicy
from sim.task.store import EpisodeStore
from tests.learning.two_processes import loss, make_line


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("torchrun")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = ("--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}")
    script = Path(__file__).with_name("two_processes.py")
    command = [sys.executable, "-m", "torch.distributed.run", *flags, script, out]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr
    return out, result.stdout


@pytest.mark.parametrize("own_optimizer", [False, True])
def test_two_processes_step_as_one_does_on_both_batches(run, own_optimizer, tmp_path):
    line = make_line()
    optimizer = torch.optim.Adam(line.parameters(), 0.1)
    trainer = Trainer(line, tmp_path, seed=4)

    def both(_rng):
        rngs = [np.random.default_rng([4, trainer.step, number]) for number in range(2)]
        for rng in rngs:
            rng.integers(2**63)  # The seed of torch.
        return {"line": sum(loss(line, rng) for rng in rngs) / 2}

    if own_optimizer:
        for trainer.step in range(6):
            optimizer.zero_grad()
            both(None)["line"].backward()
            optimizer.step()
    else:
        trainer.train(both, 6, lambda _step: 0.1)
    first, second = (json.loads((run[0] / f"{own_optimizer}/{at}.json").read_text()) for at in "01")
    assert first == second
    assert first == pytest.approx(line.weight.tolist()[0], abs=1e-5)


def test_one_process_plays_writes_and_reports(run):
    out, printed = run
    assert printed.count("Report:") == 1
    assert len(EpisodeStore(out / "maps/episodes/0-paper").read()) == 2
    record = json.loads((out / "maps/config.json").read_text())
    assert record["identity"] == {"the number of processes": 2}
    ValueMapPolicy.load(out / "maps")
