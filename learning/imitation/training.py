"""Trains ACT or a Diffusion Policy on recordings of a control task."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from assets.errors import InputError
from learning.checkpoints import fingerprint, save_checkpoint
from learning.imitation.blueprint import Blueprint, find_cameras
from learning.imitation.config import CHECKPOINT_KIND, CHECKPOINT_NAME, ImitationConfig
from learning.imitation.loader import Loader
from learning.imitation.network import ChunkNetwork
from learning.imitation.policy import ChunkPolicy
from learning.imitation.profiles import choose_profile, overridden
from learning.imitation.recordings import Recordings
from learning.plots import plot_curves
from learning.stopwatch import Stopwatch
from learning.torch_device import low_precision, start_torch
from learning.trainer import Trainer, Validation, cosine_rate
from sim.runs.folder import RunFolder
from sim.runs.processes import is_leader
from sim.runs.report import Gallery, Headline, Text
from sim.task.atomic import write_atomically

_PRETRAINING = 0.25
"""The route `pretrained` first takes this share of the steps on top, to predict the channel."""
_VALIDATIONS, _VALIDATION_BATCHES = 5, 8
_READING = (
    "The error is the mean distance between the predicted targets and the demonstrated ones over "
    "the executed part of a chunk, in the units of the action. A small one does not prove a good "
    "policy: learning.evaluate plays it."
)


def train_imitation(
    config: ImitationConfig, only: Sequence[Collection[int]] | None = None
) -> dict[str, Any]:
    """Take the steps that `config.out` lacks. `only` lists each dataset's episodes to use."""
    recordings = Recordings.open(config.dataset, failures=config.failures, only=only)
    device = start_torch(config.device, config.threads)
    base = None if config.base is None else ChunkPolicy.load(config.base).network
    blueprint = _draw_up(config, recordings, base)
    identity = {"the demonstrations": recordings.fingerprint}
    if config.base is not None:
        identity["the base policy"] = fingerprint(config.base.expanduser() / CHECKPOINT_NAME)
    content = recordings.content(blueprint.shapes)
    may_differ = ("device", "threads", "dataset", "base")
    with RunFolder.open(config.out, config, may_differ=may_differ, identity=identity) as run:
        _require_same_content(run, content)
        if (summary := run.read_summary()) and (run.path / CHECKPOINT_NAME).exists():
            print(f"The policy in {run.path} is trained already.")
            return summary
        stopwatch = Stopwatch(run.path / "seconds.json")
        loader = Loader(recordings, blueprint, run.path)
        count = len(recordings.lengths)
        held_out = np.random.default_rng(config.seed).permutation(count)[
            : int(config.validation * count)
        ]
        validating = np.isin(loader.episodes, held_out)
        torch.manual_seed(config.seed)
        network = ChunkNetwork(blueprint)
        network.fit_scales(loader, np.flatnonzero(~validating))
        if base is not None:
            network.build_on(base)
        trainer = Trainer(network.to(device), run.path, config.seed, blueprint.profile.weight_decay)
        stopwatch.lap("loading")
        errors = _train(trainer, network, loader, validating, stopwatch)

        facts = {"blueprint": blueprint.facts()}
        save_checkpoint(run.path / CHECKPOINT_NAME, CHECKPOINT_KIND, network.state_dict(), facts)
        summary = {
            "env": blueprint.env,
            "training_episodes": count - len(held_out),
            "validation_episodes": len(held_out),
            "training_frames": int((~validating).sum()),
            "steps": trainer.step,
            "weights": sum(each.numel() for each in network.parameters()),
            **errors,
            "seconds": stopwatch.seconds,
            "device": device.type,
        }
        figures = {key.replace("_", " "): summary[key] for key in summary if key != "seconds"}
        curves = Gallery("Learning curves", [plot_curves(trainer.curves)], wide=True)
        blocks = (Headline(figures), Text("How to read this", _READING), curves)
        report = run.write_report(f"Training of {config.model}", blocks)
        run.write_summary(summary)
    print(", ".join(f"{key} {value:.4f}" for key, value in errors.items()))
    print(f"Report: {report}")
    return summary


def _require_same_content(run: RunFolder, content: str) -> None:
    """A recording that is imported again, say in other units, has the same seeds and lengths."""
    path = run.path / "demonstrations.sha256"
    if path.exists() and path.read_bytes() != content.encode():
        raise InputError(
            f"{run.path} holds a run on another version of these demonstrations, with other values "
            "or picture sizes. Use those to resume it, or choose another --out."
        )
    if not path.exists() and is_leader():
        with write_atomically(path) as file:
            file.write(content.encode())


def _draw_up(config: ImitationConfig, data: Recordings, base: ChunkNetwork | None) -> Blueprint:
    channels = [key for key, shape in data.shapes.items() if len(shape) == 1 and key != "state"]
    if config.channel not in (None, *channels):
        raise InputError(
            f"No channel {config.channel!r}. The data has: {', '.join(channels) or 'none'}."
        )
    shapes = {
        key: shape
        for key, shape in data.shapes.items()
        if len(shape) > 1 or key in ("state", config.channel)
    }
    if not (cameras := find_cameras(shapes)):
        raise InputError("The recordings have no pictures. Record them with a camera.")
    profile = choose_profile(config, data.env)
    if base is not None:
        below = base.blueprint
        data.require_fit(below)
        if extra := [key for key in shapes if key not in (*below.shapes, config.channel)]:
            raise InputError(
                f"{config.base} does not see {extra[0]}. Drop it with learning.dataset filter."
            )
        wanted = None if config.route == "film" else config.channel
        if (below.model, below.channel, below.route) != (config.model, wanted, "direct"):
            kind = "no channel" if wanted is None else f"--channel {wanted} and the route direct"
            raise InputError(
                f"For {config.route}, --base must be a run of {config.model} with {kind}."
            )
        if below.profile.encoder != profile.encoder:
            raise InputError(f"{config.base} has another profile. Give the same --profile.")
        profile = replace(below.profile, steps=profile.steps)
    return Blueprint(
        model=config.model,
        profile=overridden(profile, config),
        env=data.env,
        rate=data.rate,
        names=data.names,
        shapes=shapes,
        cameras=cameras,
        channel=config.channel,
        route=config.route,
    )


def _train(
    trainer: Trainer,
    network: ChunkNetwork,
    loader: Loader,
    validating: np.ndarray,
    stopwatch: Stopwatch,
) -> dict[str, float]:
    profile, device = network.blueprint.profile, network.scales.relative.device
    splits = {"training": np.flatnonzero(~validating)}
    if validating.any():
        splits["validation"] = np.flatnonzero(validating)
    first = round(_PRETRAINING * profile.steps) * (network.blueprint.route == "pretrained")

    def losses(rng: np.random.Generator) -> dict[str, torch.Tensor]:
        stopwatch.lap("learning")
        windows = loader.windows(rng.choice(splits["training"], profile.batch), device)
        stopwatch.lap("batches")
        with low_precision(device):
            return (network.sensor_losses if trainer.step < first else network.losses)(windows)

    def rate(step: int) -> float:
        span = (0, first) if step < first else (first, first + profile.steps)
        return cosine_rate(profile.learning_rate, *span)(step)

    def validate() -> None:
        for split, steps in splits.items():
            trainer.log(f"error/{split}", _error(network, loader, steps))
        stopwatch.lap("validation")

    parts = range(1, _VALIDATIONS + 1)
    stops = [first + -(-profile.steps * part // _VALIDATIONS) for part in parts]
    trainer.train(losses, stops[-1], rate, Validation(stops, validate))
    stopwatch.save()
    return {f"{split}_error": trainer.curves[f"error/{split}"][-1][1] for split in splits}


@torch.inference_mode()
def _error(network: ChunkNetwork, loader: Loader, steps: np.ndarray) -> float:
    profile, errors = network.blueprint.profile, []
    steps = np.random.default_rng(0).permutation(steps)[: _VALIDATION_BATCHES * profile.batch]
    for batch in np.array_split(steps, -(-len(steps) // profile.batch)):
        windows = loader.windows(batch, network.scales.relative.device)
        distances = (network.actions(windows, batch.tolist()) - windows["action"]).abs()
        errors.append(distances[:, : profile.execute].flatten())
    return float(torch.cat(errors).mean())
