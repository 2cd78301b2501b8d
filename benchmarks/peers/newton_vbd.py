"""Newton's vertex block descent on the drag scene, at the settings of its shirt-folding demo.

Like that demo it works in centimetres and grams. Only the friction is the scene's own.
It runs on the CPU, where `numpy()` gives a writable view of a Warp array.
"""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assets.extras import import_extra
from benchmarks.drag_scene import DragRun, DragScene

TIMESTEP = 1 / 600
"""[s]"""

_STEPS_PER_TREE_REBUILD = 10
_CM_PER_M = 100.0
_GRAMS_PER_KG = 1000.0


def run(scene: DragScene) -> DragRun:
    newton, warp = import_extra("newton", "benchmarks"), import_extra("warp", "benchmarks")
    with warp.ScopedDevice("cpu"):
        # Kernels compile at their first launch, which must not be timed.
        _Simulation(newton, scene).step(TIMESTEP)
        simulation = _Simulation(newton, scene)
        return scene.play(
            timestep=TIMESTEP,
            step=simulation.step,
            read_vertices=simulation.read_vertices,
        )


class _Simulation:
    def __init__(self, newton: ModuleType, scene: DragScene) -> None:
        self._scene = scene
        self._model = _build_model(newton, scene)
        self._solver = _build_solver(newton, self._model)
        self._pipeline = newton.CollisionPipeline(self._model, soft_contact_gap=0.8)
        self._contacts = self._pipeline.contacts()
        self._state, self._next_state = self._model.state(), self._model.state()
        self._control = self._model.control()
        self._steps = 0

    def step(self, seconds: float) -> None:
        if self._steps % _STEPS_PER_TREE_REBUILD == 0:
            self._solver.rebuild_bvh(self._state)
        targets = self._scene.vertices[self._scene.pins] + self._scene.pin_offset(seconds)
        self._control.particle_target_q.numpy()[self._scene.pins] = targets * _CM_PER_M
        self._state.clear_forces()
        self._pipeline.collide(self._state, self._contacts)
        self._solver.step(self._state, self._next_state, self._control, self._contacts, TIMESTEP)
        self._state, self._next_state = self._next_state, self._state
        self._steps += 1

    def read_vertices(self) -> NDArray:
        return self._state.particle_q.numpy().astype(np.float64) / _CM_PER_M


def _build_model(newton: ModuleType, scene: DragScene) -> Any:
    warp = import_extra("warp", "benchmarks")
    builder = newton.ModelBuilder(gravity=(0.0, 0.0, -scene.gravity * _CM_PER_M))
    builder.add_cloth_mesh(
        vertices=[warp.vec3(*vertex) for vertex in scene.vertices * _CM_PER_M],
        indices=scene.faces.ravel().tolist(),
        pos=warp.vec3(),
        rot=warp.quat_identity(),
        vel=warp.vec3(),
        scale=1.0,
        density=scene.density * _GRAMS_PER_KG / _CM_PER_M**2,
        tri_ke=1e4,
        tri_ka=1e4,
        tri_kd=1.5e-2,
        edge_ke=5.0,
        edge_kd=0.5,
        particle_radius=0.8,
    )
    builder.color()
    builder.add_ground_plane()
    model = builder.finalize()
    model.particle_flags.numpy()[scene.pins] |= int(newton.ParticleFlags.KINEMATIC)
    model.edge_rest_angle.zero_()
    model.soft_contact_ke, model.soft_contact_kd, model.soft_contact_mu = 1e4, 10.0, scene.friction
    model.shape_material_ke.fill_(5e4)
    model.shape_material_kd.fill_(50.0)
    model.shape_material_mu.fill_(scene.friction)
    return model


def _build_solver(newton: ModuleType, model: Any) -> Any:
    base = newton.solvers.SolverBase
    return newton.solvers.SolverVBD(
        model,
        iterations=5,
        particle_enable_self_contact=True,
        particle_self_contact_margin=0.2,
        particle_self_contact_gap=0.0,
        particle_topological_contact_filter_threshold=1,
        particle_rest_shape_contact_exclusion_radius=0.5,
        particle_vertex_contact_buffer_size=16,
        particle_edge_contact_buffer_size=20,
        collision_frequency_type={
            base.CollisionSlot.SOFT_SELF_CONTACT: base.CollisionFrequencyType.PRE_INIT
        },
    )
