"""Run under torchrun: a line is fitted in two sittings, and then value maps are trained."""

import sys
from pathlib import Path

import torch

from learning.train import train
from learning.trainer import Trainer
from learning.value_maps.config import ValueMapsConfig
from sim.runs.processes import join_processes, process_number


def make_line():
    torch.manual_seed(process_number())  # The first one's weights have to win.
    return torch.nn.Linear(3, 1)


def loss(line, rng):
    inputs = torch.tensor(rng.normal(size=(8, 3)), dtype=torch.float32)
    return (line(inputs) - inputs.sum(dim=1, keepdim=True)).square().mean()


def fit(folder, until, own_optimizer):
    line = make_line()
    optimizer = torch.optim.Adam(line.parameters(), 0.1)
    trainer = Trainer(line, folder, seed=4, optimizers=[optimizer] if own_optimizer else ())

    def update(rng):
        optimizer.zero_grad()
        (error := loss(line, rng)).backward()
        optimizer.step()
        return {"line": error.item()}

    if own_optimizer:
        trainer.repeat(update, until)
    else:
        trainer.train(lambda rng: {"line": loss(line, rng)}, until, lambda _step: 0.1)
    return line.weight.tolist()[0]


if __name__ == "__main__":
    out = Path(sys.argv[1])
    with join_processes():
        for own_optimizer in (False, True):
            (folder := out / str(own_optimizer)).mkdir(exist_ok=True)
            fit(folder, 3, own_optimizer)
            (folder / f"{process_number()}.json").write_text(str(fit(folder, 6, own_optimizer)))
        config = ValueMapsConfig(
            out=out / "maps",
            **{"garments": 6, "start": "paper", "edge_length": 0.04, "start_cache": None},
            **{"offline_episodes": 2, "round_episodes": 1, "validation_episodes": 1},
            **{"rounds": 1, "offline_steps": 3, "round_steps": 1, "batch": 2, "threads": 1},
        )
        train(config)
