"""Writes an episode's garment and hanger as OBJ files."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from sim.task.atomic import write_atomically
from sim.task.hanger_poses import to_world

if TYPE_CHECKING:
    from sim.table.cell import SimulatedWorkcell


def save_meshes(cell: SimulatedWorkcell, env: int, folder: Path) -> None:
    from trimesh import Trimesh

    garment, hanger = cell.setups[env].garment, cell.setups[env].hanger
    pose = cell.simulator.body_poses()[env]
    surfaces = {
        "rest": (garment.vertices, garment.faces),
        "garment": (cell.simulator.positions(env), garment.faces),
        "hanger": (to_world(hanger.vertices, pose), hanger.faces),
    }
    texts = {
        f"{name}.obj": str(Trimesh(*surface, process=False).export(file_type="obj", header=None))
        for name, surface in surfaces.items()
    }
    left, right = to_world(hanger.tips, pose).tolist()
    texts["tips.json"] = json.dumps({"left": left, "right": right})
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        with write_atomically(folder / name) as file:
            file.write(text.encode())
