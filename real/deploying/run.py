"""The run of `real.deploy`: episodes of one policy, matched trials of several, or a dry run."""

import time
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assets.errors import InputError
from assets.extras import import_extra
from learning.plots import as_picture
from learning.trials.protocol import Rig, Trial
from learning.trials.runner import run_trials
from real.cell_file import EXAMPLES, CellFile, load_cell
from real.deploying.dry_run import Plan
from real.deploying.players import ControlPlayers, PrimitivePlayers, is_chunk_policy
from real.session import choose_cell, open_cell
from real.start_pictures import StartPictures
from real.tasks import PRIMITIVES_ENV, TABLE_ENVS
from sim.runs.folder import RunFolder
from sim.runs.outcomes import report_episodes, speed_of, summarise
from sim.runs.progress import show_progress
from sim.runs.report import Block, Gallery, Text
from sim.task.atomic import write_atomically
from sim.task.store import EpisodeStore

if TYPE_CHECKING:
    from real.deploy import DeployConfig

_EPISODES = 10
_MAY_DIFFER = ("episodes", "cell", "policy", "keypoints", "overlay", "device", "threads")


def run_deployment(config: DeployConfig) -> dict[str, Any]:
    """All that can be refused is refused before a device is touched."""
    with ExitStack() as stack:
        cell, players = _load(config, stack)
        out = config.out or Path("runs/dry-run" if config.dry_run else "runs/deploy")
        pictures = StartPictures(out.expanduser(), config.overlay)
        run = stack.enter_context(_open_run(config, out, cell, players.identities))
        cell.copy_to(run.path)
        settings: dict[str, Any] = {"device": config.device, "threads": config.threads}
        station, operator = stack.enter_context(
            open_cell(cell, config.emulate, shapes=players.shapes, **settings)
        )
        players.attach(station, operator, pictures)
        where = "emulators, with the simulator behind them" if config.emulate else "hardware"
        subtitle, device = f"{cell.env} on {where}", "emulated" if config.emulate else "hardware"
        if config.dry_run:
            return _report_plan(run, players.plan(operator.starts(config.seed, 1)[0]), subtitle)
        names = config.names or config.policy
        if len(names) > 1:
            rig = players.rig(names, operator.starts(config.seed, config.protocol.pairs))
            return run_trials(run, config.protocol, rig, subtitle=subtitle, device=device)
        count = config.episodes or _EPISODES
        rig = players.rig(names, operator.starts(config.seed, count))
        began = time.perf_counter()
        made = _play(run, rig, count, config.protocol.timeout)
        facts = speed_of(run, made, time.perf_counter() - began, device=device, **players.timing())
        scalars = EpisodeStore(run.path / "episodes").scalars()
        outcomes = {key: values[:count] for key, values in scalars.items()}
        run.write_summary(summary := summarise(outcomes) | facts)
        report_episodes(run, "Deployment", outcomes, summary, subtitle=subtitle)
        return summary


def _load(
    config: DeployConfig, stack: ExitStack
) -> tuple[CellFile, ControlPlayers | PrimitivePlayers]:
    """Without a cell file, the emulated example is the one for the policy's env."""
    cell = choose_cell(config.cell, config.emulate)
    import_extra("serial", "robot")  # Now, and not after all else has loaded.
    if cell.env in TABLE_ENVS and not (config.emulate and cell.perception.emulated_labels):
        import_extra("transformers", "perception")
    on_joints = cell.env != PRIMITIVES_ENV or is_chunk_policy(config.policy[0])
    players = ControlPlayers(config, stack) if on_joints else PrimitivePlayers(config)
    if config.cell is None:
        cell = next(c for c in map(load_cell, EXAMPLES.glob("*.toml")) if c.env == players.env)
    if players.env not in (None, cell.env):
        raise InputError(f"The policy is for {players.env}, and {cell.path} is for {cell.env}.")
    return cell, players


def _open_run(config: DeployConfig, out: Path, cell: CellFile, policies: list[str]) -> RunFolder:
    if config.dry_run:  # It keeps nothing that a second one could spoil.
        others = [field.name for field in fields(config) if field.name != "dry_run"]
        return RunFolder.open(out, config, may_differ=others)
    identity = {"the env": cell.env, "the policies": policies}
    scene = {"the simulation": dict(cell.simulation)} if config.emulate else {}
    return RunFolder.open(out, config, may_differ=_MAY_DIFFER, identity=identity | scene)


def _play(run: RunFolder, rig: Rig, count: int, timeout: float | None) -> int:
    """Store each missing episode as it ends, and return how many there were."""
    store = EpisodeStore(run.path / "episodes")
    missing = sorted(set(range(count)) - store.finished_episodes())
    with show_progress("episodes", count, done=count - len(missing)) as advance:
        trials = [Trial(episode, 0, episode, rig.policies[0]) for episode in missing]
        for _, row in rig.play(trials, timeout):
            store.append([row])
            advance(1)
    return len(missing)


def _report_plan(run: RunFolder, plan: Plan, subtitle: str) -> dict[str, Any]:
    picture = as_picture(plan.figure, "The first plan")
    with write_atomically(run.path / "plan.png") as file:
        plan.figure.savefig(file, format="png")
    summary = {"objection": plan.objection, "columns": plan.table.columns, "plan": plan.table.rows}
    run.write_summary(summary)
    verdict = f"Nothing has moved. {plan.objection or 'No move of this plan would be refused.'}"
    gallery = Gallery("Plan", [picture], wide=True)
    blocks: list[Block] = [Text("Dry run", verdict), gallery, plan.table]
    report = run.write_report("Dry run", blocks, subtitle=subtitle)
    print(f"{verdict}\nPlan: {run.path / 'plan.png'}\nReport: {report}")
    return summary
