"""A batch of cloth worlds on the device."""

from collections.abc import Callable

import numpy as np
import quadrants as qd
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from sim.physics import stepping
from sim.physics.arrays import CAPACITY_STEP
from sim.physics.columns import BODY_POINTS, HANDS, PULL_UNIT, Count, Motion, Setting, Vertex
from sim.physics.compiling import announce_compiling
from sim.physics.lanes import DEVICE, LANES, TOTAL_UNIT, WEAK_DRIVER, WIDTH, solver_compilation
from sim.physics.packing import pack_world, pose_numbers
from sim.physics.storage import Snapshot, Storage
from sim.physics.timing import TICK
from sim.physics.transfer import copy_points, write_stretch
from sim.physics.world import World

_SLICES_PER_LAUNCH = 1 if WEAK_DRIVER else 10 if DEVICE in ("vulkan", "metal") else 400
"""Graphics drivers end a kernel that runs for long."""
_STEP_COST = 6
"""What a step costs besides its substeps, in substeps."""


class Simulator:
    """Steps `num_envs` worlds that share nothing. Methods take the indices of those to work on."""

    def __init__(self, num_envs: int) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1, got {num_envs}.")
        self.num_envs = num_envs
        self._storage = Storage(num_envs)
        self._published: qd.Ndarray | None = None
        self._compiled = False
        self._moved = True
        """Whether any cloth has, since it was published."""
        self.simulated_seconds = 0.0
        """Summed over all environments so far."""
        self.watch: tuple[int, Callable[[np.ndarray], None]] | None = None
        """Every so many ticks of a move, call this with its envs. That changes no result."""

    def reserve(self, vertex_count: int) -> None:
        """Make room for meshes of this size. `load` does so too, but may then move the others."""
        self._storage.reserve(vertex_count)

    def load(self, env: int, world: World) -> None:
        """Start `env` afresh; nothing of what it held before has any effect."""
        self.restore(env, Snapshot(len(world.mesh.vertices), pack_world(world, WIDTH, LANES)))

    def save(self, env: int) -> Snapshot:
        self._indices([env])
        return self._storage.save(env)

    def restore(self, env: int, snapshot: Snapshot) -> None:
        """Make `env` go on exactly as the saved one would."""
        self._storage.restore(env, snapshot)
        self._moved = True

    def advance(
        self,
        seconds: float,
        envs: np.ndarray | None = None,
        *,
        hands: np.ndarray | None = None,
        grasp: np.ndarray | tuple[int, int] = (0, 0),
        X_world_body: np.ndarray | None = None,
        grippers: np.ndarray | None = None,
        open_fingers: np.ndarray | tuple[bool, bool] = (False, False),
        air_drag: float = 0.0,
    ) -> None:
        """Simulate `seconds`, a multiple of `TICK`.

        Args:
            hands: where the hands arrive, at constant speed [m], (n, 2, 3). Default: they stay.
            grasp: what each hand does first: 1 closes, -1 opens, 0 neither; (2,) or (n, 2).
            X_world_body: the pose to which the body is carried, (n, 4, 4). Default: it is free.
            grippers: where the ends of `World.grippers` arrive, in straight lines [m], (2, K, 7)
                or (n, 2, K, 7). Their radii do not change. Default: they stay.
            open_fingers: which fingers are apart and let cloth between them, (2,) or (n, 2).
            air_drag: rate at which the air slows the cloth [1/s].
        """
        envs = self._indices(envs)
        ticks = round(seconds / TICK)
        if ticks < 1 or abs(ticks * TICK - seconds) > 1e-6:
            raise InputError(f"seconds must be a positive multiple of {TICK}, got {seconds}.")
        if not len(envs):
            return
        if hands is None:
            hands = self.hand_positions(envs)
        settings = self._storage.table("settings")
        goals = np.broadcast_to(hands, (len(envs), HANDS, 3)).reshape(len(envs), -1)
        settings[envs, Setting.HAND_GOAL : Setting.HAND_GOAL + 3 * HANDS] = goals
        settings[envs, Setting.GRASP : Setting.GRASP + HANDS] = grasp
        settings[envs, Setting.OPEN_FINGERS : Setting.OPEN_FINGERS + HANDS] = open_fingers
        if grippers is not None:
            ends = self._gripper_ends(envs, grippers)
            settings[envs, Setting.GRIPPER_GOAL : Setting.GRIPPER_GOAL + ends.shape[1]] = ends
        settings[envs, Setting.AIR_DRAG] = air_drag
        settings[envs, Setting.BODY_CARRIED] = X_world_body is not None
        if X_world_body is not None:
            settings[envs, Setting.BODY_GOAL : Setting.BODY_GOAL + 7] = pose_numbers(X_world_body)
        if not np.isfinite(settings[envs, Setting.AIR_DRAG : Setting.BODY_CARRIED]).all():
            raise InputError("The goals of the hands and the body, and air_drag, must be finite.")
        write_stretch(self._storage.arrays.settings, 0, settings.ravel())
        self._run(envs, ticks)
        self.simulated_seconds += seconds * len(envs)

    def _gripper_ends(self, envs: np.ndarray, grippers: np.ndarray) -> np.ndarray:
        capsules = self._storage.table("counts")[envs, Count.GRIPPER_CAPSULES]
        shape = (len(envs), HANDS, int(capsules[0]), 7)
        if grippers.shape not in (shape, shape[1:]) or np.ptp(capsules):
            raise InputError(
                f"grippers must have as many capsules as each world was loaded with, {shape}, "
                f"got {grippers.shape}."
            )
        if not np.isfinite(grippers).all():
            raise InputError("The goals of the grippers must be finite.")
        return np.broadcast_to(grippers, shape)[..., :6].reshape(len(envs), -1)

    def _run(self, envs: np.ndarray, ticks: int) -> None:
        # The dearest go first, so that no thread is left with one of them at the end.
        counts = self._storage.table("counts")[envs].T.astype(np.int64)
        passes = counts[Count.STEPS_PER_TICK] * (counts[Count.SUBSTEPS] + _STEP_COST)
        envs = envs[np.argsort(-passes * counts[Count.VERTICES])]
        arrays, steps = self._storage.arrays, self._storage.capacity // CAPACITY_STEP
        if not self._compiled:
            with announce_compiling(), solver_compilation():  # A launch of no slices.
                stepping.run_slices(arrays, envs, steps, 1, 1, ticks, stepping.SOURCE)
            self._compiled = True
        stride, watcher = self.watch or (ticks, None)
        for tick in range(0, ticks, stride):
            self._moved = True
            until = min(tick + stride, ticks) * stepping.SLICES
            with solver_compilation():
                for first in range(tick * stepping.SLICES, until, _SLICES_PER_LAUNCH):
                    end = min(first + _SLICES_PER_LAUNCH, until)
                    stepping.run_slices(arrays, envs, steps, first, end, ticks, stepping.SOURCE)
            if watcher is not None:
                watcher(envs)

    def positions(self, env: int) -> np.ndarray:
        """The cloth's vertices [m], (V, 3), in the mesh's order."""
        self._indices([env])
        count = self._storage.vertex_counts[env]
        return self._storage.read("positions", env, BODY_POINTS, count)[:, :3]

    def velocities(self, env: int) -> np.ndarray:
        """[m/s], (V, 3)."""
        return self._cloth_columns(env, Vertex.VELOCITY, 3)

    def holders(self, env: int) -> np.ndarray:
        """The hand that holds each vertex, or -1, (V,)."""
        return self._cloth_columns(env, Vertex.HOLDER, 1)[:, 0].astype(int) - 1

    def device_positions(self) -> qd.Ndarray:
        """All cloth vertices as a (num_envs, room, 4) device array, good until the next call."""
        shape = (self.num_envs, self._storage.capacity - BODY_POINTS, 4)
        if self._published is None or self._published.shape != shape:
            self._published, self._moved = qd.ndarray(qd.f32, shape), True
        if self._moved:
            copy_points(self._storage.arrays.positions, BODY_POINTS, self._published)
            self._moved = False
        return self._published

    def hand_positions(self, envs: np.ndarray | None = None) -> np.ndarray:
        """[m], (n, 2, 3)."""
        motion = self._storage.table("motion")[self._indices(envs), Motion.HAND_POSITION :]
        return motion[:, : 3 * HANDS].reshape(-1, HANDS, 3)

    def hand_forces(self, envs: np.ndarray | None = None) -> np.ndarray:
        """The force of the cloth on each hand [N], (n, 2, 3)."""
        envs = self._indices(envs)
        pulls = self._storage.table("pulls")[envs].reshape(-1, HANDS, 4)[..., :3]
        unit_mass = self._storage.table("settings")[envs, Setting.UNIT_MASS, None, None]
        return pulls * (PULL_UNIT * TOTAL_UNIT) * unit_mass

    def body_poses(self) -> np.ndarray:
        """Every `X_world_body`, (N, 4, 4); the identity where an env is empty or has blown up."""
        numbers = self._storage.table("motion")[:, Motion.BODY_POSE : Motion.BODY_POSE + 7]
        poses = np.tile(np.eye(4), (len(numbers), 1, 1))
        sound = np.isfinite(numbers).all(axis=1) & numbers[:, 3:].any(axis=1)
        poses[sound, :3, :3] = Rotation.from_quat(numbers[sound, 3:]).as_matrix()
        poses[sound, :3, 3] = numbers[sound, :3]
        return poses

    def faults(self, envs: np.ndarray | None = None) -> np.ndarray:
        """The `Fault` bits (n,). An environment with any stands still until it is loaded again."""
        return self._storage.table("counts")[self._indices(envs), Count.FAULT]

    def crossings(self, envs: np.ndarray | None = None) -> np.ndarray:
        """How many capsule axes, and how many cloth edges, pass through a triangle now, (n, 2)."""
        envs = self._indices(envs)
        steps = self._storage.capacity // CAPACITY_STEP
        with solver_compilation():
            stepping.count_crossings(self._storage.arrays, envs, steps, stepping.SOURCE)
        return self._storage.table("counts")[envs, Count.CROSSINGS : Count.CROSSINGS + 2]

    def _indices(self, envs: np.ndarray | list[int] | None) -> np.ndarray:
        indices = np.arange(self.num_envs) if envs is None else np.asarray(envs)
        if indices.dtype == bool:
            raise InputError("envs must be indices. For a mask, pass np.flatnonzero(mask).")
        indices, counts = indices.astype(np.int32), self._storage.vertex_counts
        loaded = {env for env in indices.tolist() if 0 <= env < self.num_envs and counts[env]}
        if len(loaded) < len(indices):
            raise InputError(f"Name each environment once, and load a world into it first: {envs}.")
        return indices

    def _cloth_columns(self, env: int, first: int, count: int) -> np.ndarray:
        self._indices([env])
        blocks = self._storage.read("vertices", env).reshape(-1, Vertex.SIZE, WIDTH)
        columns = blocks[:, first : first + count].transpose(0, 2, 1).reshape(-1, count)
        return columns[BODY_POINTS : BODY_POINTS + self._storage.vertex_counts[env]]
