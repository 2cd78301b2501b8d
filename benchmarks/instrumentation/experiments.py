"""Records, trains and plays what the study needs. Each part is made once, when it is asked for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from assets.errors import InputError
from benchmarks.instrumentation.config import (
    BASELINE,
    COVERS,
    EXPERTS,
    RECIPES,
    SIZES,
    TEACHER,
    InstrumentationConfig,
)
from learning.imitation.config import DiffusionConfig
from learning.imitation.policy import CHECKPOINT_NAME, ChunkPolicy
from learning.imitation.training import train_imitation
from learning.torch_device import start_torch
from sim.air.scene import AirScene, Variety
from sim.control.run import fill
from sim.task.air_task import PAPER_IMAGES, SMALL_IMAGES
from sim.task.control import ControlPolicy, JointWorkcell
from sim.task.playing import Start
from sim.task.store import EpisodeStore

type Outcomes = dict[str, np.ndarray]

WANTED, ATTEMPTS = 5, 10
"""Successful Type IV rollouts from each difficult start, and how often they are tried for."""

_REPEATS = 20
_PROBE_SECONDS = 6.0


class Experiments:
    def __init__(self, config: InstrumentationConfig, out: Path) -> None:
        self.config, self.out = config, out
        self._cells: dict[AirScene, JointWorkcell] = {}

    def scene(self, variety: Variety = "one") -> AirScene:
        size = PAPER_IMAGES if self.config.profile == "paper" else SMALL_IMAGES
        return AirScene(image_size=size, variety=variety, patience=self.config.patience)

    def cell(self, scene: AirScene) -> JointWorkcell:
        if scene not in self._cells:
            self._cells[scene] = scene.make_cell(None, self.config.device, self.config.threads)
        return self._cells[scene]

    def test_starts(self) -> list[Start]:
        return self.scene().starts(self.config.seed, self.config.episodes, testing=True)

    def demonstrations(self, variety: Variety) -> np.ndarray:
        """180 successful episodes, whose first 50 and 100 are the smaller sets.

        One that fails is repeated from a new start of the same type.
        """
        scene, size = self.scene(variety), SIZES[-1]
        starts = scene.starts(self.config.seed, size * _REPEATS, testing=False)
        expert, chosen = scene.make_expert(demonstrating=True), np.arange(size)
        while chosen.max() < len(starts):
            wanted = [starts[episode] for episode in np.sort(chosen)]
            played = self._play(f"demonstrations/{variety}", scene, expert, wanted, record=True)
            if not (failed := np.isin(chosen, played["episode"][~played["success"]])).any():
                return chosen
            chosen[failed] += size
        raise InputError(f"The expert failed {_REPEATS} times in a row. Try another --seed.")

    def enhancement(self) -> dict[str, Outcomes]:
        """The teacher's rollouts, and its first insertions from where the baseline failed."""
        scene, teacher = self.scene(), self.policy(TEACHER)
        starts = self._other_starts(0, self.config.enhancement_starts)
        rollouts = self._play("enhancement/rollouts", scene, teacher, starts, record=True)
        baseline = self._play("enhancement/baseline", scene, self.policy(BASELINE), starts)
        parts = {"rollouts": rollouts, "baseline": baseline}
        tries: dict[int, int] = {}
        needed = dict.fromkeys(baseline["episode"][~baseline["success"]].tolist(), WANTED)
        while needed != tries:
            tries = needed
            attempts = [
                Start(at * ATTEMPTS + attempt, starts[at].seed, {"type": "IV"}, attempt + 1)
                for at, count in tries.items()
                for attempt in range(count)
            ]
            played = self._play("enhancement/targeted", scene, teacher, attempts, record=True)
            parts["targeted"], missed = played, played["episode"][~played["success"]] // ATTEMPTS
            needed = {at: min(WANTED + int((missed == at).sum()), ATTEMPTS) for at in tries}
        return parts

    def policy(self, name: str) -> ChunkPolicy:
        folder = self.out / "policies" / name
        if not (folder / CHECKPOINT_NAME).exists():
            self._train(name, folder)
        return ChunkPolicy.load(folder, start_torch(self.config.device, self.config.threads))

    def test(self, name: str) -> Outcomes:
        """Of a policy or an expert on the shared starts. With many shirts, those are unseen."""
        variety, kind = EXPERTS[name] if name in EXPERTS else (RECIPES[name].variety, "I")
        scene = self.scene(variety).for_testing()
        policy = scene.make_expert(demonstrating=False) if name in EXPERTS else self.policy(name)
        starts = [replace(start, options={"type": kind}) for start in self.test_starts()]
        return self._play(f"tests/{name}", scene, policy, starts)

    def probe(self, name: str, cover: str) -> Outcomes:
        """The first seconds after a missed insertion, with a finger on some sensors."""
        options = {"type": "II", "covered": COVERS[cover]}
        starts = self._other_starts(1, self.config.probe_starts)
        starts = [replace(start, options=options) for start in starts]
        folder, policy = f"probes/{name}-{cover}", self.policy(name)
        return self._play(folder, self.scene(), policy, starts, time_limit=_PROBE_SECONDS)

    def _other_starts(self, series: int, count: int) -> list[Start]:
        """Neither those of the demonstrations nor those of the tests."""
        rng = np.random.default_rng([self.config.seed, 2, series])
        return [Start(at, int(seed)) for at, seed in enumerate(rng.integers(2**63, size=count))]

    def _train(self, name: str, folder: Path) -> None:
        recipe, config, base = RECIPES[name], self.config, None
        episodes = self.demonstrations(recipe.variety)[: recipe.demonstrations]
        data = {f"demonstrations/{recipe.variety}": episodes}
        if recipe.enhanced:
            for part, played in self.enhancement().items():
                if part != "baseline":
                    data[f"enhancement/{part}"] = played["episode"]
        if recipe.route == "soft-sensor":
            self.policy(TEACHER)
            base = folder.with_name(TEACHER)
        training = DiffusionConfig(
            dataset=tuple(str(self.out / part) for part in data),
            out=folder,
            profile=config.profile,
            channel=None if recipe.route is None else "infrared",
            route=recipe.route or "direct",
            base=base,
            validation=0.0,
            steps=config.steps,
            seed=config.seed,
            device=config.device,
            threads=config.threads,
        )
        train_imitation(training, only=[set(chosen.tolist()) for chosen in data.values()])

    def _play(
        self,
        folder: str,
        scene: AirScene,
        policy: ControlPolicy,
        starts: Sequence[Start],
        *,
        record: bool = False,
        time_limit: float | None = None,
    ) -> Outcomes:
        store, cell = EpisodeStore(self.out / folder / "episodes"), self.cell(scene)
        fill(store, cell, policy, starts, record=record, label=folder, time_limit=time_limit)
        outcomes = store.scalars()
        wanted = np.isin(outcomes["episode"], [start.episode for start in starts])
        return {key: values[wanted] for key, values in outcomes.items()}
