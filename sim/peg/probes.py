"""Scripted motions that characterise the current register, as the study's first experiments do."""

from collections.abc import Callable
from itertools import islice, repeat

import numpy as np

from assets import so101
from sim.peg.cell import PegCell
from sim.peg.expert import Moves, Targets

type Probe = Callable[[Moves, np.random.Generator], Targets]

OFF_CENTRE, PRESS = 0.002, 5.0
"""How `press_on_rim` sets the peg down [m], and how hard it then pushes [N]."""

_POSES = np.array([(-1.0, -1.0, -1.6, -1.0), (1.0, 1.4, 0.3, 1.0)])
"""The lowest and the highest angles of the first four joints in `hold_still` [rad]."""
_CLEAR_OF_TABLE = 0.12
"""[m]"""


def record_currents(cell: PegCell, probe: Probe, seed: int) -> np.ndarray:
    """Play the probe from a new start in every env, and return counts (envs, steps, 6)."""
    envs, rng = np.arange(cell.num_envs), np.random.default_rng(seed)
    cell.reset(envs, rng.integers(2**63, size=len(envs)), [{}] * len(envs))
    scripts = [_then_hold(probe, Moves(cell, env), rng) for env in range(cell.num_envs)]
    currents = []
    for targets in islice(zip(*scripts, strict=True), round(SECONDS[probe] * cell.task.rate)):
        cell.command(envs, np.array(targets))
        currents.append(cell.read(envs, ["current"])["current"])
    return np.stack(currents, axis=1)


def hold_still(moves: Moves, rng: np.random.Generator) -> Targets:
    """Go to a random pose within two seconds."""
    joints = moves.target.copy()
    while True:
        joints[:4] = rng.uniform(*_POSES)
        if moves.reach.tool_pose(joints)[0][2] > _CLEAR_OF_TABLE:
            break
    yield from moves.glide(2.0, joints)


def shut_on_air(moves: Moves, _: np.random.Generator) -> Targets:
    yield from moves.glide(1.0, np.append(moves.target[:5], so101.LOWER_LIMITS[5]))


def shut_on_peg(moves: Moves, rng: np.random.Generator) -> Targets:
    yield from moves.approach()
    yield from moves.move(0.3, moves.now().foot[0], grip=moves.target[5])
    yield from shut_on_air(moves, rng)


def lift_peg(moves: Moves, _: np.random.Generator) -> Targets:
    """Hold it just above the hole."""
    yield from moves.grasp()
    lean = moves.find_peg_in_jaws()
    yield from moves.move(1.2, moves.now().mouth[0], (0.0, 0.0, 0.005), pitch=-lean)


def press_on_rim(moves: Moves, rng: np.random.Generator) -> Targets:
    """Set the peg down upright and off centre, in a random direction, and push straight down."""
    yield from lift_peg(moves, rng)
    angle, lean = rng.uniform(0, 2 * np.pi), moves.find_peg_in_jaws()
    place = moves.now().mouth[0] + OFF_CENTRE * np.array([np.cos(angle), np.sin(angle), 0.0])
    yield from moves.move(0.5, place, pitch=-lean)
    yield from moves.move(0.7, place, pitch=-lean, press=PRESS)


SECONDS: dict[Probe, float] = {
    hold_still: 3.5,
    shut_on_air: 2.0,
    shut_on_peg: 3.5,
    lift_peg: 5.5,
    press_on_rim: 7.0,
}
"""How long each takes, with a moment at rest in the end."""


def _then_hold(probe: Probe, moves: Moves, rng: np.random.Generator) -> Targets:
    yield from probe(moves, rng)
    yield from repeat(moves.target)
