"""`--teleop.type=clotheshorse_gello`, which gives the actions of `clotheshorse_ur5e`."""

from dataclasses import dataclass
from typing import Any

from lerobot.teleoperators import Teleoperator, TeleoperatorConfig

from assets.errors import InputError
from real.calibration import Calibration
from real.cell_file import CellFile
from real.clock import Clock
from real.lerobot_plugins.plugin import CellOptions, CellPlugin
from real.tasks import Layout
from real.teleoperation.leaders import choose_leaders


@TeleoperatorConfig.register_subclass("clotheshorse_gello")
@dataclass(kw_only=True)
class ClotheshorseGelloConfig(TeleoperatorConfig, CellOptions):
    pass


class ClotheshorseGello(CellPlugin, Teleoperator):
    """It cannot see the arm, so it counts whole turns from where the task starts."""

    config_class, name = ClotheshorseGelloConfig, "clotheshorse_gello"

    def __init__(self, config: ClotheshorseGelloConfig) -> None:
        CellPlugin.__init__(self, config)
        Teleoperator.__init__(self, config)
        if any(each.kind != "gello" for each in choose_leaders(self._file).values()):
            raise InputError(f"{config.cell} has no Gello. For an SO-101, use so101_leader.")

    @property
    def action_features(self) -> dict[str, type]:
        return {key: float for keys in self._keys.values() for key in keys}

    @property
    def feedback_features(self) -> dict[str, type]:
        return {}

    def _connect(self, cell: CellFile, clock: Clock, calibration: Calibration) -> None:
        self._gellos: list[Any] = []
        for name, section in choose_leaders(cell).items():
            driver = section.open(name, clock, calibration.get(name, {}))
            self._gellos.append(self._open.enter_context(driver))
            self._gellos[-1].align(Layout(cell).starts()[section.follows])

    def get_action(self) -> dict[str, float]:
        action: dict[str, float] = {}
        for gello in self._gellos:
            keys = [key for device in gello.section.drives for key in self._keys[device]]
            action |= zip(keys, gello.read()["position"].tolist(), strict=True)
        return action

    def send_feedback(self, feedback: dict[str, Any]) -> None:
        """A Gello has no torque to give any."""
