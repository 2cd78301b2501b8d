"""Look at episodes in 3D, in a browser."""

from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro

from assets.errors import InputError, require_at_least
from sim.control.scenes import PRIMITIVES_ENV, chosen_env, scene_class
from sim.device import DeviceName, start_device
from sim.runs.command import run_command
from sim.scene_config import USER_START_CACHE, SceneConfig


@dataclass(frozen=True, kw_only=True)
class ViewConfig[Scene]:
    """Replay a dataset, watch a policy or click the points yourself, in a browser."""

    dataset: tyro.conf.Positional[str | None] = None
    """A run's folder or a store, to replay. Default: new episodes of --policy."""
    episode: int | None = None
    """The one to start with. Default: the first."""
    policy: str | None = None
    """As for learning.evaluate, or click. Default: pretrained, or a control task's heuristic."""
    maps: str | None = None
    """Whose value maps to show: pretrained, a value-maps run, or none. Default: the policy's own,
    or else the pretrained ones."""
    env: str = PRIMITIVES_ENV
    """The task of new episodes. Give another together with --help to see its flags."""
    scene: tyro.conf.OmitArgPrefixes[Scene]
    seed: int = 0
    """Numbers new episodes as learning.evaluate does."""
    port: int = 8080
    """On 127.0.0.1. If it is taken, the next free one is used."""
    out: Path | None = None
    """A run folder for a list of the episodes that were shown."""
    provider: str = "learning.viewing"
    """The module that loads policies and value maps."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""

    def __post_init__(self) -> None:
        require_at_least(self, seed=0, episode=0)
        if not 0 <= self.port < 2**16:
            raise InputError(f"port must be from 0 to 65535, got {self.port}.")


def view(config: ViewConfig) -> None:
    """Serve the page until Ctrl+C."""
    start_device(config.device, config.threads)
    # Imported here, so that --help is quick.
    from sim.viewer.page import Interrupted, Page
    from sim.viewer.programmes import choose_programme

    with closing(Page(config.port)) as page, suppress(KeyboardInterrupt):
        programme, shown = choose_programme(config, page), dict[int, str]()
        episodes = programme.episodes
        episode = episodes[0] if config.episode is None else config.episode
        if episode not in episodes:
            raise InputError(f"No episode {episode}. They go from {episodes[0]} to {episodes[-1]}.")
        _report(config, shown)
        print(f"Open {page.url} in a browser. Ctrl+C stops.", flush=True)
        while True:
            page.choose(episode)
            with suppress(Interrupted):
                shown[episode] = programme.play(episode)
                page.say(shown[episode])
                _report(config, shown)
                print(f"Episode {episode}: {shown[episode]}", flush=True)
            episode = page.next_episode(episodes, episode)


def _report(config: ViewConfig, shown: dict[int, str]) -> None:
    from sim.runs.folder import RunFolder
    from sim.runs.report import Table

    if config.out is not None:
        with RunFolder.open(config.out, config, may_differ=vars(config)) as run:
            run.write_summary({"episodes": len(shown), "outcomes": shown})
            table = Table("Shown", ("Episode", "Outcome"), list(shown.items()))
            run.write_report("Viewer", [table])


if __name__ == "__main__":
    scene: Any = SceneConfig(split="test", start_cache=USER_START_CACHE)
    if (env := chosen_env()) != PRIMITIVES_ENV:
        scene = scene_class(env)().for_testing()
    kind: Any = type(scene)
    run_command(ViewConfig[kind], view, default=ViewConfig(env=env, scene=scene))
