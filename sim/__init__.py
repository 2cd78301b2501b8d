"""The cloth simulator. Importing it registers its Gymnasium environments and compiles nothing."""

import gymnasium

gymnasium.register(
    "HangerInsert-v0",
    entry_point="sim.envs:make_insert_env",
    vector_entry_point="sim.envs:make_insert_vector_env",
)
for _env_id in ("HangerInsertControl-v0", "HangerInsertAir-v0", "PegInsert-v0"):
    gymnasium.register(
        _env_id,
        entry_point="sim.control.envs:make_control_env",
        vector_entry_point="sim.control.envs:make_control_vector_env",
        kwargs={"env_id": _env_id},
    )
