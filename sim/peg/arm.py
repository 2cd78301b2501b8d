"""The arm as a MuJoCo spec: a light SO-101 of boxes or a user's MJCF, fitted out for the task."""

from enum import IntFlag
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from assets import so101
from assets.errors import InputError
from sim.peg import servo

PAD_FRICTION = 0.8
JAW_STOP = -0.1582
"""The gripper's angle when it is shut on nothing [rad]."""
UNSEEN_GROUP = 3
"""Geoms of this group and above are not drawn, as in MuJoCo's viewer."""

_PLASTIC, _MOTOR, _RUBBER = (0.95, 0.78, 0.15, 1), (0.12, 0.12, 0.13, 1), (0.3, 0.3, 0.32, 1)
# Boxes, each with its centre and half sizes [mm] and its colour.
_OUTLINE = {
    "base": [((10, 0, 10), (45, 45, 10), _PLASTIC), ((15, 0, 42), (35, 22, 22), _PLASTIC)],
    "shoulder": [((-20, 0, -12), (30, 24, 14), _PLASTIC), ((-30, 0, -45), (12, 17, 22), _MOTOR)],
    "upper_arm": [((-55, 0, 18), (65, 11, 28), _PLASTIC), ((-113, -16, 18), (12, 22, 18), _MOTOR)],
    "lower_arm": [((-45, 2, 18), (55, 11, 28), _PLASTIC), ((-122, 5, 18), (22, 12, 18), _MOTOR)],
    "wrist": [((0, -10, 18), (11, 18, 27), _PLASTIC), ((0, -43, 24), (12, 15, 22), _MOTOR)],
    "gripper": [((0, 0, -20), (28, 15, 18), _MOTOR), ((-17, 0, -66), (5, 7, 30), _PLASTIC)],
    "moving_jaw": [((-3, -35, 19), (5, 38, 7), _PLASTIC)],
}
# On the gripper and on the moving jaw. They are parallel when they hold the peg.
# Each has its centre [mm], and the directions of its length and of its height.
_PADS = (((-10, 0, -90), (0, 0, 1), (0, 1, 0)), ((-9.75, -66.6, 18.8), (0, 1, 0), (0, 0, 1)))
_PAD_SIZE = (14, 8, 2)
"""Half its length, height and thickness [mm]."""
_TOOL = (0.000225, 0.0, -0.09)
_CAMERA, _CAMERA_TILT, _FIELD_OF_VIEW = (0.0, 0.055, -0.03), 52.0, 50.0


class Touches(IntFlag):
    """What a moving geom can collide with. Keeping these apart spares most collision tests."""

    SURROUNDINGS = 1
    BORE = 2
    PEG = 4


def make_arm(mjcf: Path | None, own_jaws: bool) -> mujoco.MjSpec:
    """It has a servo for each joint, the site `tool` and the camera `wrist`.

    The tool frame lies in the held peg, with x forward and z up along the peg.
    """
    spec = _light_arm() if mjcf is None else _read_arm(mjcf)
    jaws = [spec.joint(name).parent for name in so101.JOINT_NAMES[-2:]]
    for geom in spec.geoms:
        if geom.contype or geom.conaffinity:
            # The hull of a jaw's mesh fills the gap between the jaws.
            hollow = mjcf is not None and not own_jaws and geom.parent in jaws
            geom.contype = Touches.SURROUNDINGS | (0 if hollow else Touches.PEG)
            geom.conaffinity = 0
    if not own_jaws:
        for body, pad in zip(jaws, _PADS, strict=True):
            _add_pad(body, *pad)
    _fit_servos(spec)
    for old in (spec.site("tool"), spec.camera("wrist")):
        if old is not None:
            spec.delete(old)
    jaws[0].add_site(name="tool", pos=_TOOL, xyaxes=(0, 0, -1, -1, 0, 0))
    tilt = np.radians(_CAMERA_TILT)
    axes = (1, 0, 0, 0, np.cos(tilt), -np.sin(tilt))
    jaws[0].add_camera(name="wrist", pos=_CAMERA, xyaxes=axes, fovy=_FIELD_OF_VIEW)
    return spec


def _light_arm() -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    body = spec.worldbody.add_body(name="base")
    for link, joint in zip(so101.LINKS, so101.JOINT_NAMES, strict=True):
        body = body.add_body(
            name=link.name,
            pos=link.position,
            quat=np.roll(link.quaternion, 1),
            explicitinertial=True,
            mass=link.mass,
            ipos=link.centre_of_mass,
            inertia=1e-7 * np.array(link.inertia),
        )
        body.add_joint(name=joint, axis=(0, 0, 1))
    for name, boxes in _OUTLINE.items():
        for box in boxes:
            _add_box(spec.body(name), *box)
    return spec


def _read_arm(path: Path) -> mujoco.MjSpec:
    """The file's arm, without its floor, actuators, sensors and keyframes."""
    spec = mujoco.MjSpec.from_file(str(path))
    names = [joint.name or "one without a name" for joint in spec.joints]
    if sorted(names) != sorted(so101.JOINT_NAMES):
        raise InputError(
            f"{path} must hold one SO-101 and nothing else that moves, with the joints "
            f"{', '.join(so101.JOINT_NAMES)}. It has: {', '.join(names) or 'none'}."
        )
    for element in (*spec.keys, *spec.sensors, *spec.actuators, *spec.worldbody.geoms):
        spec.delete(element)
    return spec


def _fit_servos(spec: mujoco.MjSpec) -> None:
    ranges = np.stack([[*so101.LOWER_LIMITS[:-1], JAW_STOP], so101.UPPER_LIMITS], axis=1)
    for name, limits, torque in zip(so101.JOINT_NAMES, ranges, servo.TORQUE_LIMITS, strict=True):
        joint = spec.joint(name)
        joint.range, joint.limited = np.degrees(limits) if spec.compiler.degree else limits, True
        joint.damping[0], joint.frictionloss = servo.BACK_EMF, servo.GEAR_FRICTION
        joint.armature, joint.solref_limit = servo.ROTOR_INERTIA, (0.01, 1.0)
        spec.add_actuator(
            name=name,
            target=name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            forcelimited=True,
            forcerange=(-torque, torque),
        ).set_to_position(kp=servo.STIFFNESS)


def _add_pad(body: mujoco.MjsBody, centre: tuple, along: tuple, up: tuple) -> None:
    """A rubber pad. It grips with a ridge along each edge, since two points of contact stay where
    they are, and those of a flat face jump about."""
    length, height, radius = _PAD_SIZE
    ends = np.outer((-1, 1), along) * (length - radius)
    half = length * np.array(along) + height * np.array(up) + (radius, 0, 0)
    _add_box(body, centre, half, _RUBBER).contype = Touches.SURROUNDINGS
    for edge in np.outer((-1, 1), up) * (height - radius):
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CAPSULE,
            fromto=1e-3 * (centre + edge + ends).ravel(),
            size=(1e-3 * radius, 0, 0),
            contype=Touches.PEG,
            conaffinity=0,
            friction=(PAD_FRICTION, 0.0, 0.0),
            group=UNSEEN_GROUP,
        )


def _add_box(body: mujoco.MjsBody, centre: tuple, half: ArrayLike, colour: tuple) -> mujoco.MjsGeom:
    return body.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=1e-3 * np.array(centre),
        size=1e-3 * np.array(half),
        rgba=colour,
        contype=Touches.SURROUNDINGS | Touches.PEG,
        conaffinity=0,
        friction=(0.3, 0.0, 0.0),
        group=0,
    )
