"""Makes the data and trains the policies of the benchmark, through the commands' own functions."""

from dataclasses import replace
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any

from benchmarks.robohanger.config import RoboHangerConfig
from learning.il.config import IlConfig
from learning.imitation.config import ActConfig, DiffusionConfig
from learning.imitation.profiles import choose_profile, overridden
from learning.sac.config import SacConfig
from learning.train import train
from learning.value_maps.config import ValueMapsConfig
from learning.value_maps.rollouts import is_for_validation
from sim.control.scenes import ControlScene, scene_class
from sim.experts import scripted_policy
from sim.generate import DemonstrateConfig, GenerateConfig, demonstrate
from sim.table.plan import EpisodePlan
from sim.table.run import run_episodes
from sim.wardrobe import Wardrobe

CONTROL_ENV = "HangerInsertControl-v0"


class Training:
    """Fills `out`/data and `out`/training, each part when it is first needed."""

    def __init__(self, config: RoboHangerConfig, out: Path) -> None:
        self._config, self._out = config, out
        self.common: dict[str, Any] = {
            name: getattr(config, name) for name in ("seed", "device", "threads")
        }
        """The settings that every command takes."""
        self.records: dict[str, dict[str, Any]] = {}
        """What each policy so far has learnt from, and where."""

    def policy(self, name: str) -> str:
        """The folder of that policy, once it is trained."""
        out = self._out / "training" / name
        if name not in self.records:
            if name in ("act", "diffusion"):
                self.records[name] = self._on_joints(name, out)
            elif name in ("il", "sac"):
                self.records[name] = self._baseline(name, out)
            else:
                self.records[name] = self._value_maps(name, out)
        return str(out)

    def control_scene(self) -> ControlScene:
        scene: Any = scene_class(CONTROL_ENV)
        return scene(edge_length=self._config.edge_length)

    def _baseline(self, name: str, out: Path) -> dict[str, Any]:
        config = self._config
        summary = train(
            (IlConfig if name == "il" else SacConfig)(
                out=out,
                profile=config.profile,
                data=self._heuristic_episodes,
                episodes=config.amounts.episodes,
                steps=config.steps,
                **self.common,
            )
        )
        return _record(summary["episodes"], 0, summary["steps"], summary["batch"], summary)

    def _value_maps(self, name: str, out: Path) -> dict[str, Any]:
        amounts = self._config.amounts
        rounds = 0 if name == "no-online" else amounts.rounds
        online = rounds * amounts.round_episodes
        settings = ValueMapsConfig(
            out=out,
            start="paper",
            edge_length=self._config.edge_length,
            data=self._heuristic_episodes,
            offline_episodes=amounts.episodes - online,
            offline_steps=amounts.steps - rounds * amounts.round_steps,
            rounds=rounds,
            batch=amounts.batch,
            neckline=name != "no-neckline",
            # An earlier phase would have had less data than the other methods.
            keep="last",
            validation_episodes=2,
            **self.common,
        )
        if rounds:
            settings = replace(
                settings, round_episodes=amounts.round_episodes, round_steps=amounts.round_steps
            )
        summary = train(settings)
        return _record(amounts.episodes - online, online, amounts.steps, amounts.batch, summary)

    def _on_joints(self, name: str, out: Path) -> dict[str, Any]:
        settings = (ActConfig if name == "act" else DiffusionConfig)(
            out=out,
            dataset=(str(self._demonstrations),),
            profile=self._config.profile,
            steps=self._config.amounts.imitation_steps,
            **self.common,
        )
        summary = train(settings)
        batch = overridden(choose_profile(settings, CONTROL_ENV), settings).batch
        return _record(summary["training_episodes"], 0, summary["steps"], batch, summary)

    @cached_property
    def _heuristic_episodes(self) -> Path:
        """One pool for all, with enough beside those on the value maps' validation garments."""
        offline = ValueMapsConfig()
        config = GenerateConfig(
            out=self._out / "data" / "heuristic",
            split="train",
            edge_length=self._config.edge_length,
            branches=offline.branches,
            mistakes=offline.mistakes,
            animations=0,
            **self.common,
        )
        plan = EpisodePlan(Wardrobe(config), config.seed, branches=config.branches)
        usable = (episode for episode in count() if not is_for_validation(plan.garment(episode)))
        needed = 1 + max(islice(usable, self._config.amounts.episodes))
        run_episodes(
            replace(config, episodes_per_garment=-(-needed // len(plan))),
            plan,
            scripted_policy("heuristic", config.mistakes),
            count=needed,
            subtitle="Simulated episodes of a scripted policy (heuristic)",
        )
        return config.out

    @cached_property
    def _demonstrations(self) -> Path:
        config = DemonstrateConfig(
            env=CONTROL_ENV,
            scene=self.control_scene(),
            out=self._out / "data" / "demonstrations",
            episodes=self._config.amounts.demonstrations,
            animations=0,
            **self.common,
        )
        demonstrate(config)
        return config.out


def _record(
    scripted: int, online: int, steps: int, batch: int, summary: dict[str, Any]
) -> dict[str, Any]:
    return {
        "scripted_episodes": scripted,
        "online_episodes": online,
        "steps": steps,
        "batch": batch,
        "device": summary["device"],
    }
