"""Trials of policies in any simulated env."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tyro

from assets.errors import InputError, require_at_least
from learning.loading import Loaded, load_control_policy, load_detector, load_policy
from learning.trials.control_rig import ControlRig
from learning.trials.protocol import Rig, TrialProtocol
from sim.control.scenes import PRIMITIVES_ENV, ControlScene
from sim.device import DeviceName, start_device
from sim.scene_config import SceneConfig, Split

_MAY_DIFFER = (
    *("device", "threads", "batch", "policies"),
    *("scene.start_cache", "scene.garment_dir", "scene.hanger", "scene.keypoints"),
)


@dataclass(frozen=True, kw_only=True)
class TableScene(SceneConfig):
    """What is simulated. The defaults are those of learning.evaluate."""

    split: Split = "test"
    """Which of the procedural garments to use."""
    keypoints: str = "pretrained"
    """What finds the hanger on the table: pretrained, or the folder of a keypoints training run.
    With none, the hanger starts in the hand."""


@dataclass(frozen=True, kw_only=True)
class TrialsConfig[Scene: ControlScene | TableScene]:
    """Play matched trials of two or more policies in simulation. Repeat it to resume."""

    env: str = PRIMITIVES_ENV
    """Any of the envs. Each has its own flags: give it together with --help."""
    scene: tyro.conf.OmitArgPrefixes[Scene]
    policies: tuple[str, ...] = ()
    """Each as learning.evaluate takes it. The first is the baseline."""
    names: tuple[str, ...] = ()
    """What the report calls them. Default: as they are given."""
    protocol: tyro.conf.OmitArgPrefixes[TrialProtocol] = field(default_factory=TrialProtocol)
    out: Path = Path("runs/trials")
    """The run folder."""
    seed: int = 0
    """Decides the start states and the policies' random choices."""
    record: bool = False
    """Keep every observation and action."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""
    batch: int | None = None
    """The most trials simulated at once. Default: a block."""

    def __post_init__(self) -> None:
        require_at_least(self, seed=0, batch=1)
        if self.names and len(self.names) != len(self.policies):
            raise InputError(f"Give one name for each of the {len(self.policies)} policies.")
        if self.env == PRIMITIVES_ENV and self.protocol.timeout is not None:
            raise InputError(f"{self.env} ends after its primitives. Leave out --timeout.")


def simulate_trials(config: TrialsConfig) -> dict[str, Any]:
    """Play the trials that `config.out` lacks, and return the summary."""
    # Imported here, so that --help is quick.
    from learning.trials.runner import run_trials
    from sim.runs.folder import RunFolder

    names = config.names or config.policies
    block = len(config.protocol.schedule(names)) // config.protocol.blocks
    make_rig = _control_rig if isinstance(config.scene, ControlScene) else _primitive_rig
    rig, identity, device = make_rig(config, names, min(config.batch or block, block))
    with RunFolder.open(config.out, config, may_differ=_MAY_DIFFER, identity=identity) as run:
        subtitle = f"Simulated trials of {config.env}"
        return run_trials(run, config.protocol, rig, subtitle=subtitle, device=device)


def _control_rig(
    config: TrialsConfig, names: tuple[str, ...], batch: int
) -> tuple[Rig, dict[str, Any], str]:
    scene: ControlScene = config.scene
    policies, identity = _load(
        config, names, lambda name: load_control_policy(name, scene, config.device, config.threads)
    )
    cell: Any = scene.make_cell(batch, config.device, config.threads)
    motors: dict[str, Any] = {}
    if hasattr(cell, "temperatures"):
        motors["rest"] = cell.rest
        motors["temperatures"] = lambda: dict(
            zip(cell.task.names, cell.temperatures().max(axis=0), strict=True)
        )
    starts = scene.starts(config.seed, config.protocol.pairs, testing=True)
    rig = ControlRig(cell, policies, starts, record=config.record, **motors)
    return rig, identity | scene.fingerprints(), scene.device_name()


def _primitive_rig(
    config: TrialsConfig, names: tuple[str, ...], batch: int
) -> tuple[Rig, dict[str, Any], str]:
    from learning.trials.primitive_rig import PrimitiveRig
    from sim.wardrobe import Wardrobe

    scene: TableScene = config.scene
    policies, identity = _load(
        config,
        names,
        lambda name: load_policy(name, scene.primitives, config.device, config.threads),
    )
    device, wardrobe = start_device(config.device, config.threads), Wardrobe(scene)
    detector, identity["the keypoint network"] = load_detector(scene.keypoints)
    rig = PrimitiveRig(
        wardrobe, policies, config.seed, batch, keypoints=detector, record=config.record
    )
    return rig, identity | wardrobe.fingerprints(), device


def _load[Policy](
    config: TrialsConfig, names: tuple[str, ...], load: Callable[[str], Loaded[Policy]]
) -> tuple[Mapping[str, Policy], dict[str, Any]]:
    """The policies by name, and what identifies them and their order wherever their folders are."""
    loaded = dict(zip(names, map(load, config.policies), strict=True))
    identities = [f"{name} ({each.identity})" for name, each in loaded.items()]
    return {name: each.policy for name, each in loaded.items()}, {"the policies": identities}
