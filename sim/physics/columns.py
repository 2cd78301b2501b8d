"""What each column of the solver's arrays means. Both the host and the kernels read these.

Masses are counted in the garment's mean vertex mass, so a force is an acceleration [m/s^2] and a
stiffness a squared frequency [1/s^2]. That keeps sums in one range for every fabric and mesh.
"""

from enum import IntEnum, IntFlag

GRAVITY = 9.81
"""[m/s^2], along -z."""
HANDS = 2
PULL_UNIT = 256.0
"""What the force on a hand is summed in, as it is far larger than that on a vertex."""
GROUP = 16
"""Elements that share a bounding box, and the multiple that every list is padded to."""
BODY_EDGES = 48
BODY_POINTS = 2 * BODY_EDGES
"""An environment's first vertices and edges are the ends and axes of the rigid body's capsules."""
GRIPPER_CAPSULES = 4
"""The most that a hand can carry."""
FAR_FROM_PATH = 0.1
"""A vertex this far [m] from its path along each axis is searched for in the next step."""


class Fault(IntFlag):
    """Why an environment has stopped."""

    UNSTABLE = 1
    """A position is not finite, or has jumped."""
    OVERFLOW = 2
    """There are more contacts than there is room for."""


class Setting(IntEnum):
    """Real numbers of one environment that kernels only read."""

    STEP = 0
    SUBSTEP = 1
    THICKNESS = 2
    CLOTH_FRICTION = 3
    TABLE_FRICTION = 4
    BODY_FRICTION = 5
    GRIP_LIMIT = 6
    GRASP_RADIUS = 7
    BODY_MASS = 8
    BODY_INERTIA = 9  # 3, about the body's own axes
    BODY_CENTRE = 12  # 3
    GRAVITY = 15  # 3
    AIR_DRAG = 18
    HAND_GOAL = 19  # 3 for each hand
    BODY_GOAL = 25  # position and quaternion
    BODY_CARRIED = 32
    GRASP = 33  # for each hand: 1 to close now, 0 to stay as it is, -1 to open
    BENDING_DAMPING = 35
    UNIT_MASS = 36  # [kg]
    WAKING_DISTANCE = 37  # from the body to a vertex
    OPEN_FINGERS = 38  # for each hand
    GRIPPER_GOAL = 40  # 3 for each end of each capsule
    SIZE = 40 + 6 * HANDS * GRIPPER_CAPSULES


class Motion(IntEnum):
    """Real numbers of one environment that change as it runs."""

    BODY_POSE = 0  # position of the origin and quaternion
    BODY_VELOCITY = 7  # 3, of the centre of mass
    BODY_SPIN = 10  # 3
    HAND_POSITION = 13  # 3 for each hand
    GRASP_VELOCITY = 19  # 3 for each hand
    SLIPPED = 25  # for each hand
    BODY_SPEED = 27  # of its fastest point
    GRIPPER_SPEED = 28
    SIZE = 32


class Count(IntEnum):
    """Whole numbers of one environment. Those from `FAULT` on change as it runs."""

    VERTICES = 0
    FIRST_EDGE = 1
    FIRST_TRIANGLE = 2
    ELEMENTS = 3
    BODY_POINTS = 4
    STRETCH_STEPS = 5
    BENDING_STEPS = 6
    STEPS_PER_TICK = 7
    SUBSTEPS = 8
    SELF_CONTACT = 9
    GRIPPER_CAPSULES = 10  # of each hand
    FAULT = 11
    PAIRS = 12  # for each kind
    LOADED = 14
    STALE = 15
    CROSSINGS = 16  # with capsules, then with itself
    MEMORIES = 18
    DROPPED = 19
    HOLES = 20
    FILLED = 21
    STILL_STEPS = 22
    TANGLED = 23  # for each hand
    YIELDING = 25  # for each hand: whether cloth passes through its fingers
    SIZE = 32  # whole cache lines, so that threads do not write to each other's


class Vertex(IntEnum):
    POSITION = 0
    VELOCITY = 3
    FORCE = 6  # held over a step; after the step, all force at its end
    MOBILITY = 9  # inverse inertia; zero for a vertex that is driven
    RADIUS = 10
    MASS = 11  # zero for the body and for padding
    HOLDER = 12  # 0 for none, else 1 + the hand
    ADDED_INERTIA = 13
    PATH_END = 14
    PATH_VELOCITY = 17
    STRAY = 20  # squared distance from the path
    MEAN_VELOCITY = 21
    SPEED_LIMIT = 24
    STEADY_BENDING = 25
    ANCHOR = 28  # where it was when the cloth was last disturbed
    SIZE = 31


class Step(IntEnum):
    """A step of a walk. The other columns are those of its `Triangle` or `Hinge`."""

    KEEPS_START = 0
    SIZE = 8


class Triangle(IntEnum):
    STIFFNESS = 1
    INVERSE_REST = 2  # 3
    METRIC = 5  # the three entries of F^T F one substep ago


class Hinge(IntEnum):
    STIFFNESS = 1
    REST_BEND = 2
    SMALLER_AREA = 3


class Box(IntEnum):
    """An element's box. That of a group has the columns before `CORNERS`."""

    LOW = 0
    HIGH = 3
    MOVED = 6
    CORNERS = 7
    SIZE = 10


class Pair(IntEnum):
    SHEAR = 0
    PUSH = 3
    SIZE = 4


class Loaded(IntEnum):
    WEIGHTS = 0
    NORMAL = 4
    SHEAR = 7
    SEPARATION = 10
    PUSH = 13
    STIFFNESS = 14
    FRICTION = 15
    SIZE = 16


PAIRS_PER_VERTEX = 20
"""Room for near pairs of each kind."""
LOADED_PER_VERTEX = 10
MEMORIES_PER_VERTEX = 8
