"""The settings of a simulated control task, which also make its cell and its expert."""

import argparse
import hashlib
import importlib
import inspect
import pkgutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from assets.errors import InputError, require_choice
from sim import SCENES
from sim.device import DeviceName, start_device
from sim.task.control import ControlPolicy, JointWorkcell
from sim.task.playing import Start

PRIMITIVES_ENV = "HangerInsert-v0"


@dataclass(frozen=True, kw_only=True)
class ControlScene(ABC):
    """Its fields are keywords of `gym.make` and flags of the commands, so it imports little."""

    @abstractmethod
    def make_cell(
        self, num_envs: int | None, device: DeviceName, threads: int | None
    ) -> JointWorkcell:
        """With `num_envs` None, as many as suit the device."""

    @abstractmethod
    def make_expert(self, *, demonstrating: bool) -> ControlPolicy:
        """The scripted expert, which reads the privileged state of this scene's cells.

        While `demonstrating`, it may disturb itself, so that the data shows recoveries.
        """

    def for_testing(self) -> Self:
        """The defaults of `learning.evaluate`."""
        return self

    def starts(self, seed: int, count: int, *, testing: bool) -> list[Start]:
        """The first episodes of a run. Those for testing are never those for training."""
        draws = (np.random.default_rng([seed, testing, episode]) for episode in range(count))
        return [Start(episode, int(rng.integers(2**63))) for episode, rng in enumerate(draws)]

    def fingerprints(self) -> dict[str, str]:
        """A hash of each of the user's files that the scene is made of; by default, of its own.

        A run resumes only while they stay the same.
        """
        try:
            source = Path(inspect.getfile(type(self))).read_bytes()
        except OSError, TypeError:  # It was typed into a notebook or a shell.
            return {}
        return {"the task's file": hashlib.sha256(source).hexdigest()}

    def device_name(self) -> str:
        """Where the cells that it has made compute."""
        return start_device()


def scene_class(env_id: str) -> type[ControlScene]:
    """As in Gymnasium, an id of the form `module:Name-v0` first imports the module."""
    module, _, env_id = env_id.rpartition(":")
    if module.endswith(".py") or module.startswith(".") or "/" in module:
        raise InputError(f"{module!r} is no module's name. Give one such as examples.towel.")
    try:
        if module:
            importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"No module {error.name!r} in this folder or among the installed packages."
        ) from error
    if env_id == PRIMITIVES_ENV:
        raise InputError(f"{env_id} is not a control task, and is named without a module.")
    require_choice("env", env_id, [PRIMITIVES_ENV, *SCENES])
    return pkgutil.resolve_name(SCENES[env_id])


def chosen_env() -> str:
    """The command line's `--env`, which decides what other flags there are."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--env", default=PRIMITIVES_ENV)
    env_id = parser.parse_known_args()[0].env
    try:
        if env_id != PRIMITIVES_ENV:
            scene_class(env_id)
    except InputError as error:
        parser.error(str(error))
    return env_id
