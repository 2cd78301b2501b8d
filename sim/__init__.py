"""The cloth simulator. Importing it registers its Gymnasium environments and compiles nothing."""

import gymnasium

SCENES: dict[str, str] = {}
"""Where the `ControlScene` of each control task is, as `module:Class`."""


def register_control_task(env_id: str, scene: str) -> None:
    """Make a task known to Gymnasium and to the commands' `--env`."""
    SCENES[env_id] = scene
    gymnasium.register(
        env_id,
        entry_point="sim.envs:make_control_env",
        vector_entry_point="sim.envs:make_control_vector_env",
        kwargs={"env_id": env_id},
    )


gymnasium.register(
    "HangerInsert-v0",
    entry_point="sim.envs:make_insert_env",
    vector_entry_point="sim.envs:make_insert_vector_env",
)
register_control_task("HangerInsertControl-v0", "sim.table_control.scene:InsertControlScene")
register_control_task("HangerInsertAir-v0", "sim.air.scene:AirScene")
register_control_task("PegInsert-v0", "sim.peg.scene:PegScene")
