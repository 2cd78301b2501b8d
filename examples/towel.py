"""A new task in one file: hang a towel over a rail. docs/tutorial.md walks through it."""

from dataclasses import dataclass

import numpy as np

import sim
from assets.procedural.sheets import make_sheet
from sim.control.cloth_cell import ClothCell
from sim.control.scenes import ControlScene
from sim.device import DeviceName
from sim.physics.mesh import ClothMesh
from sim.physics.world import Body, World
from sim.task.camera import look_at

LENGTH, WIDTH, RAIL_HEIGHT = 0.5, 0.2, 0.35
RAIL = Body(capsules=np.array([[0.0, -0.4, RAIL_HEIGHT, 0.0, 0.4, RAIL_HEIGHT, 0.012]]))
REST, FACES = make_sheet(LENGTH, WIDTH, edge_length=0.025)
TOWEL = ClothMesh(REST, FACES)


class TowelCell(ClothCell):
    env_id, time_limit = "TowelHang-v0", 10.0
    camera = look_at((0.3, -0.9, 0.8), (0.2, 0.0, 0.15), focal_length=70.0, size=(80, 64))

    def start(self, rng: np.random.Generator) -> World:
        place = (rng.uniform(0.1, 0.2), rng.uniform(-0.1, 0.1), 0.002)
        hands = np.array([[0.15, 0.0, 0.2], [1.0, 1.0, 1.0]])
        return World(mesh=TOWEL, positions=REST + place, body=RAIL, hands=hands)

    def succeeded(self, env: int) -> bool:
        """The towel is let go, off the table and all but still."""
        lowest = self.simulator.positions(env)[:, 2].min()
        speed = np.linalg.norm(self.simulator.velocities(env), axis=1).mean()
        return not self.closed[env] and lowest > 0.01 and speed < 0.02


class Expert:
    """Takes the middle of the near end, and draws half of the towel over the rail."""

    period = 1

    def reset(self, cell: TowelCell, envs: np.ndarray, seeds: np.ndarray) -> None:
        pass

    def act(self, cell: TowelCell, envs: np.ndarray) -> np.ndarray:
        hands = cell.simulator.hand_positions(envs)[:, 0]
        return np.array([self.steer(cell, *each) for each in zip(envs, hands, strict=True)])

    def steer(self, cell: TowelCell, env: int, hand: np.ndarray) -> np.ndarray:
        if cell.closed[env] and hand[0] > -0.04:  # Up first, then across.
            goal = np.array([0.08 if hand[2] < 0.38 else -0.1, hand[1], 0.43])
            close = True
        elif hand[0] < 0.0:
            goal = np.array([-0.06, hand[1], RAIL_HEIGHT - 0.45 * LENGTH])
            close = hand[2] > goal[2] + 0.02
        else:
            near_end = cell.worlds[env].positions[REST[:, 0] < 0.03]
            goal = near_end.mean(axis=0) + np.array([0.0, 0.0, 0.01])
            close = np.linalg.norm(goal - hand) < 0.015
        return np.append(hand + (0.5 * (goal - hand)).clip(-0.03, 0.03), close)


@dataclass(frozen=True, kw_only=True)
class TowelScene(ControlScene):
    def make_cell(self, num_envs: int | None, device: DeviceName, threads: int | None) -> TowelCell:
        return TowelCell(num_envs, device, threads)

    def make_expert(self, *, demonstrating: bool) -> Expert:
        return Expert()


sim.register_control_task(TowelCell.env_id, f"{__name__}:TowelScene")
