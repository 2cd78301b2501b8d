"""The training loop of every network. It resumes exactly and logs to TensorBoard."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from assets.errors import InputError
from learning.averaging import average_gradients, average_losses, share_weights
from learning.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from sim.runs.processes import is_leader, process_number, wait_for_all
from sim.runs.progress import show_progress

type Losses = Callable[[np.random.Generator], Mapping[str, torch.Tensor]]
"""Draws a batch with the generator, and returns named losses whose sum is minimised."""
type Update = Callable[[np.random.Generator], Mapping[str, float]]
"""Draws a batch with the generator, steps the optimizers itself, and returns its named losses."""

SECONDS_BETWEEN_SAVES = 30.0
"""Or so many for each second that a save takes, as the published networks' states are gigabytes."""

_KIND = "training state"
_STEPS_PER_POINT = 20
_LONGEST_GRADIENT = 5.0
_WARM_UP_STEPS = 20


class Validation(NamedTuple):
    steps: Collection[int]
    """After these, and after the last one."""
    measure: Callable[[], None]
    """Finds the network in `eval` mode. What it logs and notes is saved with the state."""


class Trainer:
    """Optimises `network` with AdamW, and goes on from `folder`/state.safetensors if it exists.

    An algorithm that takes its own steps gives its `optimizers`, and calls `repeat`.
    Under torchrun, each process draws its own batches, and all step along the mean gradient.
    """

    def __init__(
        self,
        network: torch.nn.Module,
        folder: Path,
        seed: int,
        weight_decay: float = 0.01,
        optimizers: Sequence[torch.optim.Optimizer] = (),
    ) -> None:
        self.network, self.step = network, 0
        self.curves: dict[str, list[tuple[int, float]]] = defaultdict(list)
        """Everything logged so far, as steps and values."""
        self.notes: dict[str, Any] = {}
        """The caller's own progress, which is saved as JSON with the state."""
        self._folder, self._seed = folder, seed
        for optimizer in optimizers:
            optimizer.register_step_pre_hook(average_gradients)
        optimizers = optimizers or [
            torch.optim.AdamW(network.parameters(), weight_decay=weight_decay, fused=True)
        ]
        self._optimizers = {f"optimizer{at or ''}": each for at, each in enumerate(optimizers)}
        self._recent: dict[str, list[float]] = defaultdict(list)
        self._unwritten: list[tuple[str, int, float]] = []
        if (folder / "state.safetensors").exists():
            self._resume()
        share_weights(network)
        wait_for_all()  # Nothing is saved until all have read the same state.

    def train(
        self,
        losses: Losses,
        until: int,
        rate: Callable[[int], float],
        validation: Validation | None = None,
    ) -> None:
        """Take the steps that are missing before step `until`, each at its learning `rate`."""
        self.repeat(lambda rng: self._descend(losses, rng, rate(self.step)), until, validation)

    def repeat(self, update: Update, until: int, validation: Validation | None = None) -> None:
        """Take the steps that are missing before step `until`."""
        if self.step >= until:
            return
        stops = sorted({until, *(validation.steps if validation else ())})
        with show_progress("steps", until, done=self.step) as advance:
            for stop in (stop for stop in stops if self.step < stop <= until):
                self.network.train()
                self._take_steps(update, stop, advance)
                self.network.eval()
                if validation:
                    validation.measure()
                self.save()

    def log(self, name: str, value: float) -> None:
        """Add a point to a curve, at the present step. The next `save` keeps it."""
        self.curves[name].append((self.step, float(value)))
        self._unwritten.append((name, self.step, float(value)))

    def save(self) -> None:
        self._write()
        wait_for_all()

    def _write(self) -> None:
        tensors = {f"network.{name}": value for name, value in self.network.state_dict().items()}
        for part, optimizer in self._optimizers.items():
            for number, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{part}.{number}.{name}": value for name, value in state.items()}
        facts = {"step": self.step, "curves": self.curves, "notes": self.notes}
        save_checkpoint(
            self._folder / "state.safetensors", _KIND, tensors, facts | {"recent": self._recent}
        )
        # Only after the state, so that steps which are taken again are not logged twice.
        if self._unwritten and is_leader():
            with SummaryWriter(str(self._folder / "tensorboard")) as writer:
                for name, step, value in self._unwritten:
                    writer.add_scalar(name, value, step)
        self._unwritten.clear()

    def _take_steps(self, update: Update, until: int, advance: Callable[[float], None]) -> None:
        due = time.monotonic() + SECONDS_BETWEEN_SAVES
        while self.step < until:
            # Before a step, so that a state at `until` is always one that has been validated.
            if (now := time.monotonic()) > due:
                self._write()  # Clocks differ, so the processes cannot meet here.
                due = time.monotonic() + SECONDS_BETWEEN_SAVES * max(1.0, time.monotonic() - now)
            self._take_step(update)
            advance(1)

    def _take_step(self, update: Update) -> None:
        # Randomness depends on the step alone, so no generator's state has to be kept.
        rng = np.random.default_rng([self._seed, self.step, process_number()])
        torch.manual_seed(int(rng.integers(2**63)))
        losses = average_losses(update(rng))
        if not all(map(math.isfinite, losses.values())):
            raise self._diverged()
        self.step += 1
        for name, loss in losses.items():
            self._recent[name].append(loss)
        if self.step % _STEPS_PER_POINT == 0:
            for name, values in self._recent.items():
                self.log(f"loss/{name}", sum(values) / len(values))
            self._recent.clear()

    def _descend(self, losses: Losses, rng: np.random.Generator, rate: float) -> dict[str, float]:
        (optimizer,) = self._optimizers.values()
        for group in optimizer.param_groups:
            group["lr"] = rate
        parts = losses(rng)
        optimizer.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        average_gradients(optimizer)
        length = torch.nn.utils.clip_grad_norm_(self.network.parameters(), _LONGEST_GRADIENT)
        if not length.isfinite():
            raise self._diverged()
        optimizer.step()
        return {name: loss.item() for name, loss in parts.items()}

    def _diverged(self) -> InputError:
        return InputError(
            f"Training diverged at step {self.step}. Lower the learning rate, with a new --out."
        )

    def _resume(self) -> None:
        saved = load_checkpoint(self._folder / "state.safetensors", _KIND)
        weights: dict[str, torch.Tensor] = {}
        moments: dict[str, dict[int, Any]] = {part: defaultdict(dict) for part in self._optimizers}
        for key, value in saved.tensors.items():
            part, name = key.split(".", 1)
            if part == "network":
                weights[name] = value
            else:
                number, name = name.split(".")
                moments[part][int(number)][name] = value
        Checkpoint(saved.path, weights, {}).load_into(self.network)
        for part, optimizer in self._optimizers.items():
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments[part]})
            # The fused optimizer walks raw memory, so a moment needs the layout of its weight.
            for weight, state in optimizer.state.items():
                for name in ("exp_avg", "exp_avg_sq"):
                    state[name] = torch.empty_like(weight).copy_(state[name])
        self.network.eval()
        self.step, self.notes = saved.facts["step"], saved.facts["notes"]
        self.curves |= {
            name: [tuple(point) for point in points]
            for name, points in saved.facts["curves"].items()
        }
        self._recent |= saved.facts["recent"]


def cosine_rate(peak: float, first: int, last: int) -> Callable[[int], float]:
    """A short warm-up from step `first`, then down to 0 at step `last`."""

    def rate(step: int) -> float:
        warmth = min(1.0, (step - first + 1) / _WARM_UP_STEPS)
        return peak * warmth * (1 + math.cos(math.pi * (step - first) / (last - first))) / 2

    return rate


def linear_rate(peak: float, steps: int, warm_up: float) -> Callable[[int], float]:
    """Up over the share `warm_up` of the `steps`, then down to 0 at their end."""
    return lambda step: (
        peak * min((step + 1) / (warm_up * steps), 1.0, (1 - step / steps) / (1 - warm_up))
    )
