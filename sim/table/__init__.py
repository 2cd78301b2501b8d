"""`HangerInsert-v0` in simulation: the table's cell, its start states, and runs of episodes."""
