"""The MuJoCo model of the task: the arm on a table, the peg, and the fixture with its hole."""

from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from assets import so101
from assets.errors import InputError
from sim.peg.arm import UNSEEN_GROUP, Touches, make_arm
from sim.peg.reach import Reach
from sim.task.peg_task import HOME

PEG_RADIUS, PEG_LENGTH, PEG_MASS = 0.01645 / 2, 0.056, 0.013
"""[m], [m], [kg]"""
FIXTURE_RADIUS, HOLE_DEPTH = 0.025, 0.02
"""The fixture is a plate that the hole goes through, so a seated peg stands on the table [m]."""
HOLE_PLACE, PEG_PLACE = np.array([0.37, -0.035]), np.array([0.37, 0.035])
"""The marks on the table [m]."""
FRICTION = 0.3
"""Of PLA on PLA."""
TIME_STEP = 1 / 480
"""[s]"""

_STAVES = 16
"""MuJoCo collides convex shapes, so the plate is a ring of them, each with a face on the bore's
circle. The peg has 2 % more play towards a corner than in a round bore."""
_SHAPES = mujoco.mjtGeom


@dataclass(frozen=True)
class Hole:
    clearance: float
    """The bore's diameter less the peg's [m]."""
    chamfer: float
    """Its width and depth [m]."""


HOLES = {"tight": Hole(0.00035, 0.0), "loose": Hole(0.0014, 0.0015)}


def make_model(hole: Hole, mjcf: Path | None, own_jaws: bool) -> mujoco.MjModel:
    """The body `peg` has its origin in its foot, and `fixture` is a mocap body on the table.

    The two sensors count the contacts of the peg with the fixed and with the moving jaw.
    """
    try:
        model = _furnished(make_arm(mjcf, own_jaws), hole).compile()
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"MuJoCo cannot use {mjcf}: {' '.join(str(error).split())}") from error
    if mjcf is not None:
        arms = (model, make_model(hole, None, False))
        (place, axes), (usual_place, usual_axes) = (Reach(arm).tool_pose(HOME) for arm in arms)
        if np.linalg.norm(place - usual_place) > 0.05 or abs(axes - usual_axes).max() > 0.25:
            raise InputError(
                f"At home, the arm in {mjcf} has its gripper in another pose than an SO-101. It "
                "must stand at the origin, in metres, with the frames of so101_new_calib.xml."
            )
    return model


def _furnished(spec: mujoco.MjSpec, hole: Hole) -> mujoco.MjSpec:
    spec.option = mujoco.MjSpec().option
    spec.option.timestep = TIME_STEP
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10.0
    # A resting peg sinks in by microns, and the default would lose that contact.
    spec.option.tolerance, spec.option.ccd_tolerance = 1e-6, 1e-8
    spec.option.disableflags = (
        mujoco.mjtDisableBit.mjDSBL_MULTICCD | mujoco.mjtDisableBit.mjDSBL_ISLAND
    )
    spec.memory = 2**21
    _add_table(spec.worldbody)
    _add_fixture(spec, hole)
    _add_peg(spec.worldbody)
    for geom in spec.geoms:
        # MuJoCo's default contact would let a light peg sink further than the clearance.
        geom.solref, geom.solimp = (2 * TIME_STEP, 1.0), (0.9, 0.999, 2e-5, 0.5, 2.0)
    for joint in so101.JOINT_NAMES[-2:]:
        jaw = spec.joint(joint).parent
        jaw.name = jaw.name or f"{joint} link"
        body = mujoco.mjtObj.mjOBJ_BODY
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=body,
            objname="peg",
            reftype=body,
            refname=jaw.name,
            intprm=(1, 0, 1),
        )
    return spec


def _add_table(world: mujoco.MjsBody) -> None:
    touched_by = Touches.SURROUNDINGS | Touches.BORE
    _add(world, _SHAPES.mjGEOM_PLANE, (0.62, 0.6, 0.56), 0, touched_by, size=(0.8, 0.8, 1))
    mark = {"pos": (*PEG_PLACE, 0), "size": (0.015, 0.0002, 0)}
    _add(world, _SHAPES.mjGEOM_CYLINDER, (0.8, 0.8, 0.78), 0, 0, **mark)


def _add_fixture(spec: mujoco.MjSpec, hole: Hole) -> None:
    fixture = spec.worldbody.add_body(name="fixture", mocap=True, pos=(*HOLE_PLACE, 0))
    bore = PEG_RADIUS + hole.clearance / 2
    profile = {(bore, 0.0), (bore, HOLE_DEPTH - hole.chamfer), (bore + hole.chamfer, HOLE_DEPTH)}
    profile |= {(FIXTURE_RADIUS, HOLE_DEPTH), (FIXTURE_RADIUS, 0.0)}
    spread = np.tan(np.pi / _STAVES)
    corners = [(x, side * spread * x, z) for x, z in sorted(profile) for side in (-1, 1)]
    spec.add_mesh(name="fixture stave", uservert=np.ravel(corners))
    for half_turn in np.arange(_STAVES) * np.pi / _STAVES:
        stave = {"meshname": "fixture stave", "quat": (np.cos(half_turn), 0, 0, np.sin(half_turn))}
        _add(fixture, _SHAPES.mjGEOM_MESH, (0.15, 0.4, 0.85), 0, Touches.BORE, **stave)
    # The arm does not fit into the hole, so it meets one solid disc.
    disc = {"pos": (0, 0, HOLE_DEPTH / 2), "size": (FIXTURE_RADIUS, HOLE_DEPTH / 2, 0)}
    _add(fixture, _SHAPES.mjGEOM_CYLINDER, None, 0, Touches.SURROUNDINGS, **disc)
    shadow = {"size": (1.1 * bore, 0.0002, 0)}
    _add(fixture, _SHAPES.mjGEOM_CYLINDER, (0.03, 0.05, 0.1), 0, 0, **shadow)


def _add_peg(world: mujoco.MjsBody) -> None:
    """A flat foot with a sharp edge, and a domed head."""
    peg = world.add_body(name="peg", pos=(*PEG_PLACE, 0))
    peg.add_freejoint(name="peg")
    colour, shank = (0.9, 0.2, 0.15), PEG_LENGTH - PEG_RADIUS
    foot = {"pos": (0, 0, shank / 2), "size": (PEG_RADIUS, shank / 2, 0), "mass": PEG_MASS}
    _add(peg, _SHAPES.mjGEOM_CYLINDER, colour, Touches.BORE, 0, **foot)
    # The jaws meet a capsule, whose contacts are quicker to find than a cylinder's.
    head = {"fromto": (0, 0, PEG_RADIUS, 0, 0, shank), "size": (PEG_RADIUS, 0, 0), "mass": 0}
    _add(peg, _SHAPES.mjGEOM_CAPSULE, colour, 0, Touches.PEG, **head)


def _add(
    body: mujoco.MjsBody,
    shape: mujoco.mjtGeom,
    colour: tuple[float, float, float] | None,
    touches: int,
    touched_by: int,
    **geometry: object,
) -> None:
    look = {"rgba": (*colour, 1), "group": 0} if colour else {"group": UNSEEN_GROUP}
    contact = {"contype": touches, "conaffinity": touched_by, "friction": (FRICTION, 0, 0)}
    body.add_geom(type=shape, condim=3, **look, **contact, **geometry)
