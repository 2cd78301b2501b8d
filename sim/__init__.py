"""The cloth simulator. Importing it registers its Gymnasium environments and compiles nothing."""

import gymnasium

gymnasium.register(
    "HangerInsert-v0",
    entry_point="sim.envs:make_insert_env",
    vector_entry_point="sim.envs:make_insert_vector_env",
)
