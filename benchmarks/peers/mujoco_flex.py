"""MuJoCo's finite-element flex on the drag scene, at the cheapest settings found to be correct.

They have little margin: a longer step or fewer iterations lets the layers cross.
"""

import numpy as np
from numpy.typing import NDArray

from assets.extras import import_extra
from benchmarks.drag_scene import DragRun, DragScene

TIMESTEP = 0.005
"""[s]"""


def run(scene: DragScene) -> DragRun:
    mujoco = import_extra("mujoco", "benchmarks")
    model = mujoco.MjModel.from_xml_string(_model_xml(scene))
    data = mujoco.MjData(model)

    def step(seconds: float) -> None:
        data.mocap_pos[0] = scene.pin_offset(seconds)
        mujoco.mj_step(model, data)

    def read_vertices() -> NDArray:
        # MuJoCo answers divergence by starting again, which must not pass for a result.
        if data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            return np.full_like(scene.vertices, np.nan)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_flex(model, data)
        return data.flexvert_xpos.copy()

    return scene.play(timestep=TIMESTEP, step=step, read_vertices=read_vertices)


def _model_xml(scene: DragScene) -> str:
    points = " ".join(map(str, scene.vertices.ravel()))
    elements = " ".join(map(str, scene.faces.ravel()))
    connects = "".join(
        f'<connect body1="cloth_{pin}" body2="hand" anchor="0 0 0"'
        ' solref="0.01 1" solimp=".9999 .9999 .001"/>'
        for pin in scene.pins
    )
    return f"""
    <mujoco>
      <option integrator="discrete" timestep="{TIMESTEP}" solver="CG" iterations="100"
              tolerance="1e-6" jacobian="sparse" gravity="0 0 {-scene.gravity}"/>
      <size memory="1G"/>
      <worldbody>
        <geom type="plane" size="0 0 1" friction="{scene.friction}" solref="0.01 1"/>
        <body name="hand" mocap="true"/>
        <flexcomp name="cloth" type="direct" dim="2" radius="0.004" mass="{scene.mass}"
                  point="{points}" element="{elements}">
          <edge equality="false"/>
          <elasticity young="2e5" poisson="0.2" thickness="1e-3" damping="1e-3" elastic2d="both"/>
          <contact selfcollide="auto" condim="3" friction="{scene.friction}"
                   solref="0.01 1" solimp=".95 .99 .0001"/>
        </flexcomp>
      </worldbody>
      <equality>{connects}</equality>
    </mujoco>
    """
