"""`HangerInsertControl-v0` in simulation: the table scene on joint targets, and its expert."""
