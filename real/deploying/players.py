"""Loads the policies of a deployment, and puts them on the real workcell that suits them."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assets.errors import InputError
from learning.imitation.config import CHECKPOINT_NAME
from learning.trials.control_rig import ControlRig
from learning.trials.protocol import Rig
from real.deploying.dry_run import Plan, plan_joints, plan_primitives
from real.deploying.pipelined_policy import PipelinedPolicy
from real.deploying.primitive_rig import PrimitiveRig
from real.emulators.simulated_world import EmulatedExpert
from real.held_hanger import hanger_of
from real.joint_workcell import RealJointWorkcell
from real.operator import Operator
from real.remote import Proxy, Remote
from real.start_pictures import StartPictures
from real.station import Station
from real.table_workcell import RealWorkcell, start_perception
from real.tasks import PRIMITIVES_ENV
from sim.task.episodes import Rules
from sim.task.playing import Start

if TYPE_CHECKING:
    from real.deploy import DeployConfig

EXPERT = "heuristic"


def is_chunk_policy(name: str) -> bool:
    return (Path(name).expanduser() / CHECKPOINT_NAME).is_file()


class ControlPlayers:
    """Policies that give joint targets. Each network is loaded in a process of its own."""

    def __init__(self, config: DeployConfig, stack: ExitStack) -> None:
        self._config, self._learned = config, dict[str, PipelinedPolicy]()
        self.identities: list[str] = []
        for name in config.policy:
            if name.lower() == EXPERT and config.emulate and not config.dry_run:
                self.identities.append(EXPERT)
                continue
            if not is_chunk_policy(name):
                raise InputError(
                    f"No policy {name!r} of joint targets. Give the folder of a run of `python -m "
                    f"learning.train act` or `diffusion`. Emulated episodes can have {EXPERT}."
                )
            settings = Path(name).expanduser(), config.device, config.threads, config.execute
            planner = stack.enter_context(
                closing(Remote("real.deploying.pipelined_policy:Planner", *settings))
            )
            self._learned[name] = PipelinedPolicy(planner, config.latency)
            self.identities.append(planner.call("fingerprint"))
        blueprints = [each.blueprint for each in self._learned.values()]
        self.env = blueprints[0].env if blueprints else None
        self.shapes = {key: shape for each in blueprints for key, shape in each.shapes.items()}

    def attach(self, station: Station, operator: Operator, pictures: StartPictures) -> None:
        self.cell = RealJointWorkcell(station, operator, pictures, self.shapes)
        for policy in self._learned.values():
            policy.require_fit(self.cell.task)

    def rig(self, names: Sequence[str], starts: Sequence[Start]) -> Rig:
        cell, policies = self.cell, dict[str, Any]()
        for name, given in zip(names, self._config.policy, strict=True):
            policies[name] = self._learned.get(given) or EmulatedExpert()
        return ControlRig(
            cell,
            policies,
            starts,
            simulated=self._config.emulate,
            record=True,
            temperatures=cell.temperatures,
            rest=cell.operator.let_cool,
        )

    def plan(self, start: Start) -> Plan:
        return plan_joints(self.cell, *self._learned.values(), start=start)

    def timing(self) -> Mapping[str, int]:
        return {
            "steps": self.cell.station.steps,
            "missed_deadlines": self.cell.station.missed_deadlines,
            "starved_steps": sum(each.starved_steps for each in self._learned.values()),
        }


class PrimitivePlayers:
    """Policies that choose the primitives' points. Perception has a process of its own."""

    env: str | None = PRIMITIVES_ENV

    def __init__(self, config: DeployConfig) -> None:
        from learning.checkpoints import fingerprint
        from learning.loading import load_detector, load_trained, run_folder
        from learning.torch_device import start_torch

        if config.protocol.timeout is not None:
            raise InputError(f"{self.env} ends after its primitives. Leave out --timeout.")
        self._config, self.shapes = config, dict[str, list[int]]()
        device = start_torch(config.device, config.threads)
        folders = [run_folder(name, "policy", "which is shipped") for name in config.policy]
        loaded = [load_trained(folder, config.primitives, device) for folder in folders]
        self._policies = [policy for policy, _ in loaded]
        detector, identity = load_detector(config.keypoints)
        self.identities = [*(fingerprint(file) for _, file in loaded), identity]
        self._rules = Rules(
            primitives=config.primitives, retries=config.retries, keypoints=detector
        )

    def attach(self, station: Station, operator: Operator, pictures: StartPictures) -> None:
        perception = start_perception(station, self._config.device, self._config.threads)
        station.on_leaving(perception.close)
        hanger = hanger_of(station.cell)
        self.cell = RealWorkcell(station, operator, Proxy(perception), hanger, pictures)

    def rig(self, names: Sequence[str], starts: Sequence[Start]) -> Rig:
        policies = dict(zip(names, self._policies, strict=True))
        return PrimitiveRig(self.cell, self._rules, policies, starts, self._config.emulate)

    def plan(self, start: Start) -> Plan:
        return plan_primitives(self.cell, self._rules, self._policies[0], start)

    def timing(self) -> Mapping[str, int]:
        return {}
