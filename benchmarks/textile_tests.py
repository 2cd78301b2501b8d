"""Laboratory tests of cloth, simulated, each with the value that theory gives.

Import this after `start_device`. `edge` is the mesh's edge length [m] throughout.
"""

from typing import Any, NamedTuple

import numpy as np

from assets.fabric import Fabric
from assets.procedural.sheets import make_sheet
from sim.physics.columns import GRAVITY
from sim.physics.mesh import ClothMesh
from sim.physics.simulator import Simulator
from sim.physics.world import Body, Friction, World

_ALOFT = np.array([0.0, 0.0, 2.0])


class Comparison(NamedTuple):
    measured: float
    expected: float

    @property
    def error(self) -> float:
        return self.measured / self.expected - 1


def _simulate(mesh: ClothMesh, positions: np.ndarray, **world: Any) -> Simulator:
    simulator = Simulator(1)
    simulator.load(0, World(mesh=mesh, positions=positions, grip_limit=np.inf, **world))
    return simulator


def free_fall(vertices: np.ndarray, faces: np.ndarray, fabric: Fabric) -> Comparison:
    """How far [m] the centre of mass of a spinning piece falls in 0.45 s."""
    mesh = ClothMesh(vertices, faces)
    weights = mesh.vertex_areas / mesh.vertex_areas.sum()
    spin = np.cross([1.0, 2.0, 0.5], vertices - weights @ vertices)
    simulator = _simulate(mesh, vertices + _ALOFT, velocities=spin, fabric=fabric)
    simulator.advance(0.45)
    fallen = weights @ (vertices + _ALOFT - simulator.positions(0))
    return Comparison(float(fallen[2]), GRAVITY * 0.45**2 / 2)


def hanging_strip(fabric: Fabric, edge: float) -> Comparison:
    """How much longer [m] a 0.8 m strip gets under its own weight."""
    rest, faces = make_sheet(0.8, 0.08, edge)
    hanging = _ALOFT - rest[:, [2, 1, 0]]
    simulator = _simulate(
        ClothMesh(rest, faces), hanging, fabric=fabric, held=(np.flatnonzero(rest[:, 0] == 0), [])
    )
    simulator.advance(1.0, air_drag=20.0)
    extension = (hanging - simulator.positions(0))[rest[:, 0] == 0.8, 2].mean()
    return Comparison(
        float(extension), fabric.density * GRAVITY * 0.8**2 / (2 * fabric.stretch_stiffness)
    )


def tension(fabric: Fabric, edge: float, strain: float) -> Comparison:
    """The tension [N/m] in a strip that two clamps stretch."""
    rest, faces = make_sheet(0.2, 0.1, edge)
    clamps = (np.flatnonzero(rest[:, 0] == 0), np.flatnonzero(rest[:, 0] == 0.2))
    simulator = _simulate(
        ClothMesh(rest, faces), rest + _ALOFT, fabric=fabric, held=clamps, gravity=(0, 0, 0)
    )
    simulator.advance(0.25, hands=np.array([[0, 0, 0], [0.2 * strain, 0, 0]]))
    simulator.advance(0.25, air_drag=50.0)
    return Comparison(
        float(simulator.hand_forces()[0, 0, 0]) / 0.1, fabric.stretch_stiffness * strain
    )


def bending_length(fabric: Fabric, edges_in_overhang: int) -> Comparison:
    """Peirce's bending length [m], from the droop of an overhang twice as long."""
    expected = (fabric.bending_stiffness / (fabric.density * GRAVITY)) ** (1 / 3)
    overhang = 2 * expected
    row = overhang / edges_in_overhang
    rest, faces = make_sheet(overhang + 2 * row, overhang, row * 2 / 3**0.5)
    clamp = np.flatnonzero(rest[:, 0] < 2.5 * row)
    simulator = _simulate(
        ClothMesh(rest, faces), rest + _ALOFT / 10, fabric=fabric, held=(clamp, [])
    )
    simulator.advance(0.5, air_drag=40.0)
    tip = (simulator.positions(0) - _ALOFT / 10)[rest[:, 0] == rest[:, 0].max()].mean(axis=0)
    droop = np.arctan2(-tip[2], tip[0] - 2 * row)
    return Comparison(
        float(overhang * (np.cos(droop / 2) / (8 * np.tan(droop))) ** (1 / 3)), expected
    )


def slide(friction: float, slope: float, on_cloth: bool = False) -> Comparison:
    """How far [m] a patch slides in 0.5 s down a table or a held sheet, tilted by `slope` [rad]."""
    rest, faces = make_sheet(0.1, 0.1, 0.02)
    patch, rest = len(rest), rest + np.array([0.05, 0.0, 0.002])
    if on_cloth:
        ground, ground_faces = make_sheet(0.8, 0.2, 0.023)
        rest = np.vstack([rest + np.array([0, 0, 0.0135]), ground + np.array([0, 0.003, 0.012])])
        faces = np.vstack([faces, ground_faces + patch])
    simulator = _simulate(
        ClothMesh(rest, faces),
        rest,
        friction=Friction(cloth=friction, table=friction),
        held=(np.arange(patch, len(rest)), []),
        gravity=(GRAVITY * np.sin(slope), 0.0, -GRAVITY * np.cos(slope)),
    )
    simulator.advance(0.5)
    acceleration = GRAVITY * max(np.sin(slope) - friction * np.cos(slope), 0.0)
    return Comparison(
        float((simulator.positions(0) - rest)[:patch, 0].mean()), acceleration * 0.5**2 / 2
    )


def friction_angle(friction: float, on_cloth: bool = False) -> Comparison:
    """The slope [degrees] from which a patch slides more than 1 cm in 0.5 s, by bisection."""
    holds, slides = 0.0, np.radians(60)
    for _ in range(8):
        slope = (holds + slides) / 2
        holds, slides = (
            (holds, slope) if slide(friction, slope, on_cloth).measured > 0.01 else (slope, slides)
        )
    return Comparison(
        float(np.degrees((holds + slides) / 2)), float(np.degrees(np.arctan(friction)))
    )


def capstan(friction: float, edge: float) -> Comparison:
    """The force [N] that draws a hanging strip slowly over a rod of 4 cm radius."""
    fabric, radius, width, pulled, free = Fabric(bending_stiffness=1e-6), 0.04, 0.04, 0.05, 0.4
    rest, faces = make_sheet(pulled + np.pi * radius + free, width, edge)
    along = rest[:, 0] - pulled
    angle = (along / radius).clip(0, np.pi)
    draped = np.column_stack(
        [-radius * np.cos(angle), rest[:, 1], radius * np.sin(angle) - abs(along - radius * angle)]
    )
    pose = np.eye(4)
    pose[:3, 3] = _ALOFT / 2
    rod = Body(capsules=np.array([[0, -0.1, 0, 0, 0.1, 0, radius - 0.0025]]), X_world_body=pose)
    simulator = _simulate(
        ClothMesh(rest, faces),
        draped + _ALOFT / 2,
        fabric=fabric,
        friction=Friction(body=friction),
        body=rod,
        held=(np.flatnonzero(rest[:, 0] == 0), []),
    )
    weight, gain = fabric.density * width * GRAVITY, np.exp(friction * np.pi)
    forces = []
    for tick in range(1, 81):
        drawn = 0.001 * tick
        simulator.advance(
            0.025,
            hands=np.array([[0, 0, -drawn], [0, 0, 0]]),
            X_world_body=pose[None],
            air_drag=2.0,
        )
        on_rod = radius * 2 * friction / (1 + friction**2) * (1 + gain)
        forces.append(
            (
                simulator.hand_forces()[0, 0, 2],
                weight * ((free - drawn) * gain + on_rod - pulled - drawn),
            )
        )
    return Comparison(*np.mean(forces[30:], axis=0).tolist())
