"""Run as a script: two sheets fall on a rod on the device named, and the result is saved.

Devices differ by rounding, so the scene must not amplify it: no vertex lies on the border of a
hand's reach, and no gripper crushes the cloth against the table.
"""

import sys

import numpy as np

from sim.device import start_device

start_device(sys.argv[1], int(sys.argv[2]))

from assets.procedural.sheets import make_sheet  # noqa: E402
from sim.physics.mesh import ClothMesh  # noqa: E402
from sim.physics.simulator import Simulator  # noqa: E402
from sim.physics.world import Body, World  # noqa: E402

simulator = Simulator(3)
pose = np.eye(4)
pose[:3, 3] = 0.1, 0.0, 0.02
hands = np.array([[0.023, 0.002, 0.03], [1.0, 1.0, 1.0]])
# A housing and fingers for each hand. The first holds the cloth; the second lifts it from below.
grippers = np.array(
    [
        [[0.023, 0, 0.1, 0.023, 0, 0.08, 0.02], [0.023, 0, 0.06, 0.023, 0, 0.035, 0.008]],
        [[0.15, 0.1, 0.0, 0.15, 0.12, 0.0, 0.02], [0.15, 0.07, 0.018, 0.16, -0.03, 0.018, 0.008]],
    ]
)
for env, edge in enumerate((0.02, 0.05, 0.05)):
    lower, faces = make_sheet(0.2, 0.12, edge)
    upper = lower * 0.8 + [0.013, 0.004, 0.006]
    rest = np.vstack([lower, upper]) + np.array([0, 0, 0.032])
    world = World(
        mesh=ClothMesh(rest, np.vstack([faces, faces + len(lower)])),
        positions=rest,
        body=Body(capsules=np.array([[0, -0.1, 0, 0.01, 0.1, 0, 0.006]]), X_world_body=pose),
        hands=hands,
        grippers=grippers,
    )
    simulator.load(env, world)
hands[0] += 0.005, 0.0, 0.01
grippers[1, :, [2, 5]] += 0.01
poses = np.tile(pose, (3, 1, 1))
simulator.advance(0.075, hands=hands, grasp=(1, 0), X_world_body=poses, grippers=grippers)
grippers[1, :, [2, 5]] += 0.01
simulator.advance(0.05, grippers=grippers)
np.savez(
    sys.argv[3],
    **{f"positions{env}": simulator.positions(env) for env in range(3)},
    published=simulator.device_positions().to_numpy()[0, : len(simulator.positions(0)), :3],
    poses=simulator.body_poses(),
    holders=simulator.holders(0),
    faults=simulator.faults(),
    crossings=simulator.crossings(),
)
