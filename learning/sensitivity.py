"""Measure how much a trained policy's actions depend on an extra sensor channel."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assets.errors import require_at_least
from sim.device import DeviceName
from sim.runs.command import run_command

_READING = (
    "z_curr is the mean relative change of the predicted chunk, at unit scale, when the channel is "
    "replaced by its training mean while pictures and joints stay as recorded. z_pos does the same "
    "to the joints. Intervals resample whole episodes. A policy can depend on a channel and gain "
    "nothing by it: only matched trials (learning.trials) show a benefit."
)


@dataclass(frozen=True, kw_only=True)
class SensitivityConfig:
    """Measure z_curr: how much a policy's actions change without its extra sensor channel."""

    policy: Path
    """The folder of an act or diffusion training run."""
    dataset: str
    """Recordings of the policy's task."""
    out: Path = Path("runs/sensitivity")
    """The run folder."""
    frames: int = 2000
    """The most frames to use, which are drawn at random."""
    seed: int = 0
    """Decides the frames and a diffusion policy's noise."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""

    def __post_init__(self) -> None:
        require_at_least(self, frames=1, seed=0)


def sensitivity(config: SensitivityConfig) -> dict[str, Any]:
    """Write and return the summary. `config.out`/frames.csv has each frame's figures."""
    # Imported here, so that --help is quick.
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    from learning.checkpoints import fingerprint
    from learning.imitation.counterfactual import relative_changes, summarise_changes
    from learning.imitation.loader import Loader
    from learning.imitation.policy import CHECKPOINT_NAME, ChunkPolicy
    from learning.imitation.recordings import Recordings
    from learning.torch_device import start_torch
    from sim.runs.folder import RunFolder
    from sim.runs.report import Headline, Table, Text

    recordings = Recordings.open([config.dataset], failures=True)
    network = ChunkPolicy.load(config.policy, start_torch(config.device, config.threads)).network
    blueprint = network.blueprint
    recordings.require_fit(blueprint)
    identity = {
        "the policy": fingerprint(config.policy.expanduser() / CHECKPOINT_NAME),
        "the dataset": recordings.fingerprint,
    }
    may_differ = ("policy", "dataset", "device", "threads")
    with RunFolder.open(config.out, config, may_differ=may_differ, identity=identity) as run:
        phases = recordings.chosen[0][0].names("phase") if "phase" in recordings.shapes else ()
        loader = Loader(recordings, blueprint.as_it_acts(), run.path, ("phase",) * bool(phases))
        rng = np.random.default_rng(config.seed)
        steps = np.sort(rng.permutation(len(loader.episodes))[: config.frames])
        frames = {
            "episode": loader.episodes[steps],
            **relative_changes(network, loader, steps, rng),
        }
        if phases:
            frames["phase"] = np.array(phases)[loader.steps["phase"][steps]]
        episodes = frames["episode"]  # Places among the recordings, which the table numbers.
        table = {"episode": episodes, "step": steps - np.searchsorted(loader.episodes, episodes)}
        table |= frames | {"episode": recordings.numbers[episodes]}
        csv.write_csv(pa.table(table), run.path / "frames.csv")
        summary = {"channel": blueprint.sensed, **summarise_changes(frames, phases, config.seed)}
        run.write_summary(summary)
        rows = [
            (name, part["frames"], part["z_curr"], *part["z_curr_interval"], part["z_pos"])
            for name, part in ({"all": summary} | summary["phases"]).items()
        ]
        blocks = (
            Headline({key: summary[key] for key in ("channel", "z_curr", "z_pos")}),
            Text("How to read this", _READING),
            Table("By phase", ("Phase", "Frames", "z_curr", "From", "To", "z_pos"), rows),
        )
        report = run.write_report("Sensitivity to the channel", blocks)
    print(f"z_curr {summary['z_curr']:.3f}, z_pos {summary['z_pos']:.3f}\nReport: {report}")
    return summary


if __name__ == "__main__":
    run_command(SensitivityConfig, sensitivity)
