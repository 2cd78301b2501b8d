"""The episodes that the viewer can show: those of a dataset, or new ones of a policy."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from assets.errors import InputError
from sim import SCENES
from sim.control.scenes import ControlScene, scene_class
from sim.scene_config import SceneConfig
from sim.table.plan import EpisodePlan
from sim.task.playing import Row, Start
from sim.task.store import EpisodeStore
from sim.viewer.control_player import StoredActions, play_control, show_recording
from sim.viewer.decisions import Decisions
from sim.viewer.moments import Provider, Screen
from sim.viewer.origins import Origin, find_origin
from sim.viewer.primitive_player import PrimitivePlayer, stored_actions
from sim.wardrobe import Wardrobe

if TYPE_CHECKING:
    from sim.view import ViewConfig

CLICK = "click"

_NEW_EPISODES = range(10_000)
_COMPARED = ("s1", "success", "hung", "fault", "steps")
_SAME, _DIFFERENT = (
    "The replay agrees with the stored episode.",
    "The replay differs from the stored episode, which had another start, solver, device or try.",
)


@dataclass(frozen=True)
class Programme:
    episodes: Sequence[int]
    """Their numbers, in order."""
    play: Callable[[int], str]
    """Shows one, and says how it went."""


def choose_programme(config: ViewConfig, screen: Screen) -> Programme:
    if config.dataset is not None:
        replays = _Replays(config, config.dataset, screen)
        return Programme(replays.episodes, replays.play)
    if isinstance(config.scene, ControlScene):
        return _live_control(config, config.scene, screen)
    return _live_primitives(config, config.scene, screen)


def _provider(config: ViewConfig) -> Provider:
    try:
        return pkgutil.resolve_name(config.provider)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"No provider {config.provider!r}. Name a module. {error}") from error


def _live_primitives(config: ViewConfig, scene: SceneConfig, screen: Screen) -> Programme:
    provider, name = _provider(config), config.policy or "pretrained"
    policy, description = None, "your clicks"
    if name.lower() != CLICK:
        policy, _, description = provider.load_policy(
            name, scene.primitives, config.device, config.threads
        )
    plan = EpisodePlan(Wardrobe(scene), config.seed)
    maps = provider.load_value_maps(config.maps, name, scene.primitives)
    player = PrimitivePlayer(plan.wardrobe, screen, maps, None)

    def play(episode: int) -> str:
        seed, garment = plan.state_seed(episode), plan.garment(episode)
        return _verdict(player.play(f"Episode {episode} of {description}", seed, garment, policy))

    return Programme(_NEW_EPISODES, play)


def _live_control(config: ViewConfig, scene: ControlScene, screen: Screen) -> Programme:
    name, where = config.policy or "heuristic", (config.device, config.threads)
    if name.lower() == CLICK:
        raise InputError(f"{config.env} has no primitives to click. Leave out --env.")
    cell = scene.make_cell(1, *where)
    policy, _, description = _provider(config).load_control_policy(name, scene, *where)

    def play(episode: int) -> str:
        start = scene.starts(config.seed, episode + 1, testing=True)[episode]
        return _verdict(
            play_control(screen, f"Episode {episode} of {description}", cell, policy, start)
        )

    return Programme(_NEW_EPISODES, play)


class _Replays:
    """A store keeps no meshes, so an episode is simulated again from its seed and actions."""

    def __init__(self, config: ViewConfig, dataset: str, screen: Screen) -> None:
        self._config, self._dataset, self._screen = config, dataset, screen
        self._store = EpisodeStore.find(dataset)
        self.episodes = sorted(self._store.finished_episodes())
        self._player = cache(self._make_player)
        self._cell = cache(lambda scene: scene.make_cell(1, config.device, config.threads))

    def play(self, episode: int) -> str:
        row = next(self._store.rows(episodes={episode}))
        origin, title = find_origin(self._dataset, row), f"Episode {episode} of {self._dataset}"
        if {"actions", "garment_number", "seed"} <= row.keys():
            note = self._primitives(title, row, origin)
        elif {"actions", "height", "masks", "collar", "primitives"} <= row.keys():
            maps = _provider(self._config).load_value_maps(
                self._config.maps, self._config.policy or "", row["primitives"]
            )
            Decisions(row["primitives"], maps).show_stored(self._screen, title, row)
            note = "It was not simulated, so this is what its camera saw."
        elif {"rate", "steps", "env"} <= row.keys():
            note = self._control(title, row, origin)
        else:
            raise InputError(f"{self._dataset} lacks the columns of an episode. Give a whole one.")
        return f"Stored: {_verdict(row)} {note}"

    def _make_player(self, scene: SceneConfig, policy: str, keypoints: str) -> PrimitivePlayer:
        provider = _provider(self._config)
        maps = provider.load_value_maps(self._config.maps, policy, scene.primitives)
        detector, _ = provider.load_detector(keypoints)
        return PrimitivePlayer(Wardrobe(scene), self._screen, maps, detector)

    def _primitives(self, title: str, row: Row, origin: Origin) -> str:
        scene = origin.scene(SceneConfig) if origin.settings else self._config.scene
        policy, keypoints = (
            origin.settings.get("policy", ""),
            origin.settings.get("keypoints", "none"),
        )
        player = self._player(scene, str(self._config.policy or policy), keypoints)
        actions = stored_actions(row["actions"])
        replay = player.play(title, int(row["seed"]), int(row["garment_number"]), actions)
        same_start = "height" not in row or np.array_equal(replay["height"], row["height"][0])
        return _SAME if same_start and _agree(replay, row) else _DIFFERENT

    def _control(self, title: str, row: Row, origin: Origin) -> str:
        config, settings = self._config, origin.settings
        if row["env"] not in SCENES:
            show_recording(self._screen, title, row)
            return f"{row['env']} is not simulated here. For your own task, give --env module:Id."
        scene = origin.scene(scene_class(row["env"]))
        if "scene" not in settings and type(config.scene) is type(scene):
            scene = config.scene
        cell = self._cell(scene)
        policy: Any
        if "action" in row:
            policy = StoredActions(row["action"].values)
            if (
                row["action"].values.shape[1:] != cell.task.action_space.shape
                or row["rate"] != cell.task.rate
            ):
                show_recording(self._screen, title, row)
                return f"Its actions are not those of {row['env']}, so nothing is simulated."
        else:
            name, execute = config.policy or settings.get("policy"), settings.get("execute")
            if not isinstance(name, str):
                raise InputError(f"{self._dataset} has no actions. Name the --policy that played.")
            policy, *_ = _provider(config).load_control_policy(
                name, scene, config.device, config.threads, execute
            )
        seed, count = int(row.get("seed", 0)), origin.episode + 1
        starts = (
            scene.starts(settings.get("seed", 0), count, testing=each)[-1] for each in (False, True)
        )
        start = next((each for each in starts if each.seed == seed), Start(origin.episode, seed))
        replay = play_control(self._screen, title, cell, policy, start, row)
        if "scene" not in settings:
            return "It has no simulated run's settings, so the start shown may not be its own."
        return _SAME if _agree(replay, row) else _DIFFERENT


def _agree(replay: Row, row: Row) -> bool:
    return all(replay[key] == row[key] for key in _COMPARED if key in replay and key in row)


def _verdict(row: Row) -> str:
    rates = [
        f"{key} {'yes' if row[key] else 'no'}" for key in ("s1", "success", "hung") if key in row
    ]
    causes = [row[key] for key in ("failure", "fault_cause") if row.get(key)]
    return f"{', '.join(rates + causes) or 'no outcome'}."
