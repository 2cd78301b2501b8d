"""What one environment starts from."""

from dataclasses import dataclass, field

import numpy as np

from assets.errors import InputError
from assets.fabric import Fabric
from sim.physics.columns import BODY_EDGES, GRAVITY, GRIPPER_CAPSULES, HANDS
from sim.physics.mesh import ClothMesh


@dataclass(frozen=True, kw_only=True)
class Friction:
    """Coulomb coefficients of the cloth against each thing that it can touch."""

    cloth: float = 0.5
    table: float = 0.5
    body: float = 0.5
    """Also that of the grippers."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0.0 <= value < np.inf:
                raise InputError(f"Friction.{name} must be finite and not negative, got {value}.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Body:
    """A rigid body made of capsules."""

    capsules: np.ndarray
    """Both ends and the radius in the body's frame [m], (K, 7)."""
    X_world_body: np.ndarray = field(default_factory=lambda: np.eye(4))
    density: float = 900.0
    """[kg/m^3]."""

    def __post_init__(self) -> None:
        if not 0 < len(self.capsules) <= BODY_EDGES or not (self.capsules[:, 6] > 0).all():
            raise InputError(f"A body needs 1 to {BODY_EDGES} capsules, each of positive radius.")

    def mass_properties(self) -> tuple[float, np.ndarray, np.ndarray]:
        """Mass [kg], centre of mass [m] and moments of inertia about the body's axes [kg m^2]."""
        start, end, radius = self.capsules[:, :3], self.capsules[:, 3:6], self.capsules[:, 6]
        masses = self.density * np.pi * radius**2 * (np.linalg.norm(end - start, axis=1) + radius)
        middles = (start + end) / 2
        centre = masses @ middles / masses.sum()
        spread = masses @ (
            (middles - centre) ** 2 + (end - start) ** 2 / 12 + radius[:, None] ** 2 / 4
        )
        return float(masses.sum()), centre, spread.sum() - spread


@dataclass(frozen=True, kw_only=True, eq=False)
class World:
    """One piece of cloth over a table at z = 0, with two hands and perhaps a rigid body."""

    mesh: ClothMesh
    positions: np.ndarray
    """[m], (V, 3), free of crossings."""
    velocities: np.ndarray | float = 0.0
    """[m/s], (V, 3)."""
    fabric: Fabric = field(default_factory=Fabric)
    friction: Friction = field(default_factory=Friction)
    body: Body | None = None
    hands: np.ndarray = field(default_factory=lambda: np.zeros((HANDS, 3)))
    """Where the hands are [m], (2, 3)."""
    grippers: np.ndarray = field(default_factory=lambda: np.zeros((HANDS, 0, 7)))
    """Each hand's capsules, its fingers last: ends in the world and radius [m], (2, K, 7)."""
    held: tuple[np.ndarray | list[int], np.ndarray | list[int]] = field(default=([], []))
    """Ids of the vertices that each hand holds."""
    grip_limit: float = 15.0
    """Pull at which cloth starts to slide out of a hand [N]."""
    gravity: tuple[float, float, float] = (0.0, 0.0, -GRAVITY)
    """[m/s^2]."""
    self_contact: bool = True
    time_step_scale: float = 1.0
    """Shortens the time steps, to check that a result does not depend on them."""

    def __post_init__(self) -> None:
        shape = self.grippers.shape
        if len(shape) != 3 or shape[::2] != (HANDS, 7) or shape[1] > GRIPPER_CAPSULES:
            raise InputError(
                f"grippers must have shape (2, K, 7) with K up to {GRIPPER_CAPSULES}, got {shape}."
            )
        if not (np.isfinite(self.grippers).all() and (self.grippers[..., 6] > 0).all()):
            raise InputError("The grippers' capsules must be finite and of positive radius.")
        room = BODY_EDGES - HANDS * shape[1]
        if self.body is not None and len(self.body.capsules) > room:
            raise InputError(
                f"Beside these grippers a body can have {room} capsules, "
                f"not {len(self.body.capsules)}. Use a simpler shape."
            )
