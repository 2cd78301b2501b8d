"""The settings of the simulated `PegInsert-v0`."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from assets.errors import InputError, require_choice
from assets.extras import import_extra
from sim.control.scenes import ControlScene
from sim.device import DeviceName, start_device, thread_count
from sim.task.control import ControlPolicy, ControlTask, JointWorkcell
from sim.task.peg_task import WRIST_SIZE, peg_task

_BATCH = 32
_WIDEST = 2048


@dataclass(frozen=True, kw_only=True)
class PegScene(ControlScene):
    """An SO-101 takes a 16.45 mm peg from beside a hole, and seats it."""

    clearance: Literal["tight", "loose"] = "tight"
    """tight is 0.35 mm without a chamfer, and loose is 1.40 mm with one."""
    wrist_size: tuple[int, int] = WRIST_SIZE
    """Width and height of the wrist picture [px]. The study's is 640 480."""
    mjcf: Path | None = None
    """Your own SO-101, with the joints of so101_new_calib.xml. Default: a light one of boxes."""
    own_jaws: bool = False
    """Grip with the collision shapes of the jaws in `mjcf`, instead of with two flat pads."""

    def __post_init__(self) -> None:
        require_choice("clearance", self.clearance, ("tight", "loose"))
        size = self.wrist_size if isinstance(self.wrist_size, tuple | list) else ()
        if len(size) != 2 or not all(
            isinstance(side, int) and 0 < side <= _WIDEST for side in size
        ):
            raise InputError(
                f"wrist_size is a width and a height of 1 to {_WIDEST} px, got {self.wrist_size!r}."
            )
        if self.mjcf is not None:
            object.__setattr__(self, "mjcf", Path(self.mjcf).expanduser())
            if not self.mjcf.is_file():
                raise InputError(f"No file {self.mjcf}. Give the MJCF file of an SO-101.")
            if self.mjcf.suffix not in (".xml", ".urdf"):
                raise InputError(f"MuJoCo needs the name of {self.mjcf} to end in .xml. Rename it.")
        elif self.own_jaws:
            raise InputError("own_jaws needs your own arm: give its file as mjcf.")

    @property
    def task(self) -> ControlTask:
        return peg_task(self.wrist_size)

    def make_cell(
        self, num_envs: int | None, device: DeviceName, threads: int | None
    ) -> JointWorkcell:
        """MuJoCo runs on CPU threads, and the device draws the pictures."""
        import_extra("mujoco", "peg")
        start_device(device, threads)
        from sim.peg.cell import PegCell
        from sim.peg.world import HOLES, make_model

        model = make_model(HOLES[self.clearance], self.mjcf, self.own_jaws)
        return PegCell(self.task, model, num_envs or _BATCH, thread_count())

    def make_expert(self, *, demonstrating: bool) -> ControlPolicy:
        import_extra("mujoco", "peg")
        from sim.peg.expert import PegExpert

        return PegExpert(demonstrating)

    def fingerprints(self) -> dict[str, str]:
        if self.mjcf is None:
            return {}
        import_extra("mujoco", "peg")
        from sim.peg.world import HOLES, make_model

        # Of the compiled model, since the file may include others.
        model = make_model(HOLES[self.clearance], self.mjcf, self.own_jaws)
        parts = ("body_pos", "body_quat", "body_mass", "geom_pos", "geom_size", "mesh_vert")
        figures = b"".join(getattr(model, part).round(6).tobytes() for part in parts)
        return {"the arm": hashlib.sha256(figures).hexdigest()}
