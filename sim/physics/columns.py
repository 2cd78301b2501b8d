"""What each column of the solver's arrays means. Both the host and the kernels read these.

Masses are counted in the garment's mean vertex mass, so a force is an acceleration [m/s^2] and a
stiffness a squared frequency [1/s^2]. That keeps sums in one range for every fabric and mesh.
"""

from enum import IntEnum, IntFlag

GRAVITY = 9.81
"""[m/s^2], along -z."""
HANDS = 2
GROUP = 16
"""Elements that share a bounding box, and the multiple that every list is padded to."""
BODY_EDGES = 48
BODY_POINTS = 2 * BODY_EDGES
"""An environment's first vertices and edges are the ends and axes of the rigid body's capsules."""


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
    SIZE = 35


class Motion(IntEnum):
    """Real numbers of one environment that change as it runs."""

    BODY_POSE = 0  # position of the origin and quaternion
    BODY_VELOCITY = 7  # 3, of the centre of mass
    BODY_SPIN = 10  # 3
    HAND_POSITION = 13  # 3 for each hand
    GRASP_VELOCITY = 19  # 3 for each hand
    SLIPPED = 25  # for each hand
    SEARCH_AGE = 27
    SIZE = 28


class Count(IntEnum):
    """Whole numbers of one environment. Those from `FAULT` on change as it runs."""

    VERTICES = 0
    FIRST_EDGE = 1
    FIRST_TRIANGLE = 2
    ELEMENTS = 3
    BODY_POINTS = 4
    STEPS_PER_TICK = 5
    SUBSTEPS = 6
    SELF_CONTACT = 7
    FAULT = 8
    MEMORIES = 9
    PAIRS = 10  # for each kind
    LOADED = 12
    STALE = 13
    CROSSINGS = 14  # with the body, then with itself
    SIZE = 16


class Sum(IntEnum):
    """Totals over an environment's vertices."""

    PULL = 0  # for each hand
    VELOCITY = 2
    SIZE = 3


class Vertex(IntEnum):
    POSITION = 0
    VELOCITY = 3
    FORCE = 6  # held over a step; after the step, all force at its end
    MOBILITY = 9  # inverse inertia; zero for a vertex that is driven
    RADIUS = 10
    MASS = 11  # zero for the body and for padding
    HOLDER = 12  # 0 for none, else 1 + the hand
    ADDED_INERTIA = 13
    ANCHOR = 14  # position at the last search
    ANCHOR_VELOCITY = 17
    SIZE = 20


class Triangle(IntEnum):
    INVERSE_REST = 0  # the three entries of the inverse rest shape, which is triangular
    STIFFNESS = 3
    METRIC = 4  # the three entries of F^T F one substep ago
    SIZE = 7


class Hinge(IntEnum):
    STIFFNESS = 0
    REST_BEND = 1
    LEAST_AREA = 2
    SIZE = 3


class Box(IntEnum):
    LOW = 0
    HIGH = 3
    CORNERS = 6
    SIZE = 9


class Pair(IntEnum):
    NORMAL = 0  # zero unless the pair touched in the last step
    SHEAR = 3
    SIZE = 6


class Loaded(IntEnum):
    WEIGHTS = 0
    NORMAL = 4
    SHEAR = 7
    SEPARATION = 10
    PUSH = 13
    STIFFNESS = 14
    FRICTION = 15
    SIZE = 16


PAIRS_PER_VERTEX = 12
"""Room for near pairs of each kind."""
LOADED_PER_VERTEX = 8
MEMORIES_PER_VERTEX = 8
PENDING = 2 * GROUP
"""Candidate pairs that one lane can queue."""
