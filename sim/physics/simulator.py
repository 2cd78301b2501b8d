"""A batch of cloth worlds on the device."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import quadrants as qd
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from sim.physics import stepping
from sim.physics.arrays import CAPACITY_STEP, allocate, stretches
from sim.physics.columns import BODY_POINTS, HANDS, Count, Motion, Pair, Setting, Vertex
from sim.physics.lanes import DEVICE, LANES, TOTAL_UNIT, WEAK_DRIVER, WIDTH, solver_compilation
from sim.physics.packing import pack_world, pose_numbers
from sim.physics.timing import TICK
from sim.physics.transfer import read_stretch, write_stretch
from sim.physics.world import World

_SLICES_PER_LAUNCH = 1 if WEAK_DRIVER else 10 if DEVICE in ("vulkan", "metal") else 400
"""Graphics drivers end a kernel that runs for long."""
_WEAK_DRIVER_VERTICES = 200
_KEPT = (
    *("settings", "motion", "counts", "pulls", "vertices", "positions", "body_points"),
    *("elements", "steps", "step_ids", "boxes"),
)
_INDEX_LIMIT = 2**31


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All of one environment. It can be restored into any slot of any simulator in the process."""

    vertex_count: int
    parts: dict[str, np.ndarray]
    pairs: list[tuple[np.ndarray, np.ndarray]]


class Simulator:
    """Steps `num_envs` worlds that share nothing. Methods take the indices of those to work on."""

    def __init__(self, num_envs: int) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1, got {num_envs}.")
        self.num_envs = num_envs
        self._vertex_counts = np.zeros(num_envs, int)
        self._capacity = 0
        self.simulated_seconds = 0.0
        """Summed over all environments so far."""
        self.watch: tuple[int, Callable[[np.ndarray], None]] | None = None
        """Every so many ticks of a move, call this with its envs. That changes no result."""

    def load(self, env: int, world: World) -> None:
        """Start `env` afresh; nothing of what it held before has any effect."""
        self._write(env, len(world.mesh.vertices), pack_world(world, WIDTH, LANES))

    def save(self, env: int) -> Snapshot:
        self._indices([env])
        parts = {name: self._read(name, env, 0, self._stretches[name]) for name in _KEPT}
        pairs = []
        for kind in range(2):
            listed = min(
                parts["counts"][Count.PAIRS + kind, 0], self._stretches["pair_corners"] // 2
            )
            rows = -(-listed // WIDTH) * Pair.SIZE
            pairs.append(
                (
                    self._read(
                        "pair_corners", env, kind * self._stretches["pair_corners"] // 2, listed
                    ),
                    self._read("pairs", env, kind * self._stretches["pairs"] // 2, rows),
                )
            )
        return Snapshot(int(self._vertex_counts[env]), parts, pairs)

    def restore(self, env: int, snapshot: Snapshot) -> None:
        """Make `env` go on exactly as the saved one would."""
        self._write(env, snapshot.vertex_count, snapshot.parts)
        write_stretch(self._arrays.forces, env * self._capacity, np.zeros((self._capacity, 4)))
        for kind, pair in enumerate(snapshot.pairs):
            for name, values in zip(("pair_corners", "pairs"), pair, strict=True):
                first = (2 * env + kind) * self._stretches[name] // 2
                write_stretch(getattr(self._arrays, name), first, values)

    def advance(
        self,
        seconds: float,
        envs: np.ndarray | None = None,
        *,
        hands: np.ndarray | None = None,
        grasp: np.ndarray | tuple[int, int] = (0, 0),
        X_world_body: np.ndarray | None = None,
        air_drag: float = 0.0,
    ) -> None:
        """Simulate `seconds`, a multiple of `TICK`.

        Args:
            hands: where the hands arrive, at constant speed [m], (n, 2, 3). Default: they stay.
            grasp: what each hand does first: 1 closes, -1 opens, 0 neither; (2,) or (n, 2).
            X_world_body: the pose to which the body is carried, (n, 4, 4). Default: it is free.
            air_drag: rate at which the air slows the cloth [1/s].
        """
        envs = self._indices(envs)
        ticks = round(seconds / TICK)
        if ticks < 1 or abs(ticks * TICK - seconds) > 1e-6:
            raise InputError(f"seconds must be a positive multiple of {TICK}, got {seconds}.")
        if not len(envs):
            return
        settings = self._table("settings")
        goals = (
            self.hand_positions(envs)
            if hands is None
            else np.broadcast_to(hands, (len(envs), HANDS, 3))
        )
        settings[envs, Setting.HAND_GOAL : Setting.HAND_GOAL + 3 * HANDS] = goals.reshape(
            len(envs), -1
        )
        settings[envs, Setting.GRASP : Setting.GRASP + HANDS] = grasp
        settings[envs, Setting.AIR_DRAG] = air_drag
        settings[envs, Setting.BODY_CARRIED] = X_world_body is not None
        if X_world_body is not None:
            settings[envs, Setting.BODY_GOAL : Setting.BODY_GOAL + 7] = pose_numbers(X_world_body)
        if not np.isfinite(settings[envs, Setting.AIR_DRAG : Setting.BODY_CARRIED]).all():
            raise InputError("The goals of the hands and the body, and air_drag, must be finite.")
        write_stretch(self._arrays.settings, 0, settings.ravel())

        # The dearest go first, so that no thread is left with one of them at the end.
        counts = self._table("counts")[envs].astype(np.int64)
        cost = counts[:, [Count.VERTICES, Count.STEPS_PER_TICK]].prod(axis=1) * (
            counts[:, Count.SUBSTEPS] + 6
        )
        envs = envs[np.argsort(-cost)]
        self.simulated_seconds += seconds * len(envs)
        steps = self._capacity // CAPACITY_STEP
        stride, watcher = self.watch or (ticks, None)
        for tick in range(0, ticks, stride):
            until = min(tick + stride, ticks) * stepping.SLICES
            with solver_compilation():
                for first in range(tick * stepping.SLICES, until, _SLICES_PER_LAUNCH):
                    end = min(first + _SLICES_PER_LAUNCH, until)
                    stepping.run_slices(
                        self._arrays, envs, steps, first, end, ticks, stepping.SOURCE
                    )
            if watcher is not None:
                watcher(envs)

    def positions(self, env: int) -> np.ndarray:
        """The cloth's vertices [m], (V, 3), in the mesh's order."""
        self._indices([env])
        return self._read("positions", env, BODY_POINTS, self._vertex_counts[env])[:, :3]

    def velocities(self, env: int) -> np.ndarray:
        """[m/s], (V, 3)."""
        return self._cloth_columns(env)[:, Vertex.VELOCITY : Vertex.VELOCITY + 3]

    def holders(self, env: int) -> np.ndarray:
        """The hand that holds each vertex, or -1, (V,)."""
        return self._cloth_columns(env)[:, Vertex.HOLDER].astype(int) - 1

    def device_positions(self) -> qd.Ndarray:
        """All cloth vertices as a (num_envs, room, 4) device array, good until the next call."""
        with solver_compilation():
            stepping.copy_cloth_positions(
                self._arrays, self._capacity, self._published, stepping.SOURCE
            )
        return self._published

    def hand_positions(self, envs: np.ndarray | None = None) -> np.ndarray:
        """[m], (n, 2, 3)."""
        motion = self._table("motion")[self._indices(envs)]
        return motion[:, Motion.HAND_POSITION : Motion.HAND_POSITION + 3 * HANDS].reshape(
            -1, HANDS, 3
        )

    def hand_forces(self, envs: np.ndarray | None = None) -> np.ndarray:
        """The force of the cloth on each hand [N], (n, 2, 3)."""
        envs = self._indices(envs)
        pulls = self._table("pulls")[envs].reshape(-1, HANDS, 4)[..., :3]
        return pulls * TOTAL_UNIT * self._table("settings")[envs, Setting.UNIT_MASS, None, None]

    def body_poses(self) -> np.ndarray:
        """Every `X_world_body`, (N, 4, 4); the identity where an env is empty or has blown up."""
        numbers = self._table("motion")[:, Motion.BODY_POSE : Motion.BODY_POSE + 7]
        poses = np.tile(np.eye(4), (len(numbers), 1, 1))
        sound = np.isfinite(numbers).all(axis=1) & numbers[:, 3:].any(axis=1)
        poses[sound, :3, :3] = Rotation.from_quat(numbers[sound, 3:]).as_matrix()
        poses[sound, :3, 3] = numbers[sound, :3]
        return poses

    def faults(self, envs: np.ndarray | None = None) -> np.ndarray:
        """The `Fault` bits (n,). An environment with any stands still until it is loaded again."""
        return self._table("counts")[self._indices(envs), Count.FAULT]

    def crossings(self, envs: np.ndarray | None = None) -> np.ndarray:
        """How many capsule axes, and how many cloth edges, pass through a triangle now, (n, 2)."""
        envs = self._indices(envs)
        with solver_compilation():
            stepping.count_crossings(
                self._arrays, envs, self._capacity // CAPACITY_STEP, stepping.SOURCE
            )
        return self._table("counts")[envs, Count.CROSSINGS : Count.CROSSINGS + 2]

    def _indices(self, envs: np.ndarray | list[int] | None) -> np.ndarray:
        indices = np.asarray(range(self.num_envs) if envs is None else envs, np.int32)
        known = ((indices >= 0) & (indices < self.num_envs)).all() and self._vertex_counts[
            indices
        ].all()
        if not known or len(np.unique(indices)) < len(indices):
            raise InputError(f"Name each environment once, and load a world into it first: {envs}.")
        return indices

    def _table(self, name: str) -> np.ndarray:
        entries = self.num_envs * self._stretches[name]
        return read_stretch(getattr(self._arrays, name), 0, entries).reshape(self.num_envs, -1)

    def _read(self, name: str, env: int, first: int, entries: int) -> np.ndarray:
        return read_stretch(
            getattr(self._arrays, name), env * self._stretches[name] + first, entries
        )

    def _cloth_columns(self, env: int) -> np.ndarray:
        self._indices([env])
        rows = self._read("vertices", env, 0, self._stretches["vertices"])
        columns = rows.reshape(-1, Vertex.SIZE, WIDTH).transpose(0, 2, 1).reshape(-1, Vertex.SIZE)
        return columns[BODY_POINTS : BODY_POINTS + self._vertex_counts[env]]

    def _write(self, env: int, vertex_count: int, parts: dict[str, np.ndarray]) -> None:
        if not 0 <= env < self.num_envs:
            raise InputError(f"No environment {env} among {self.num_envs}.")
        self.reserve(vertex_count)
        for name, values in parts.items():
            stretch = self._stretches[name]
            write_stretch(getattr(self._arrays, name), env * stretch, values[:stretch])
        self._vertex_counts[env] = vertex_count

    def reserve(self, vertex_count: int) -> None:
        """Make room for meshes of this size. `load` does so too, but may then move the others."""
        if WEAK_DRIVER and vertex_count > _WEAK_DRIVER_VERTICES:
            raise InputError(
                "This Vulkan driver cuts long loops short, as the software driver of Mesa 22 does, "
                f"so it can only simulate {_WEAK_DRIVER_VERTICES} vertices. "
                "Upgrade Mesa, or use --device cpu."
            )
        vertex_count = int(vertex_count)
        if vertex_count + BODY_POINTS <= self._capacity:
            return
        capacity = -(-(vertex_count + BODY_POINTS) // CAPACITY_STEP) * CAPACITY_STEP
        sizes = stretches(capacity)
        most = _INDEX_LIMIT // (sizes["pairs"] * WIDTH)
        if self.num_envs > most:
            raise InputError(
                f"At most {most:,} environments of {vertex_count:,} vertices fit in one batch, "
                f"not {self.num_envs:,}. Use fewer, or longer edges."
            )
        saved = {env: self.save(env) for env in np.flatnonzero(self._vertex_counts).tolist()}
        self._capacity, self._stretches = capacity, sizes
        self._arrays = allocate(self.num_envs, capacity)
        self._published = qd.ndarray(qd.f32, (self.num_envs, capacity - BODY_POINTS, 4))
        for env, snapshot in saved.items():
            self.restore(env, snapshot)
