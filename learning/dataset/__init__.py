"""Inspects, merges and thins out episode stores, and exchanges them with LeRobot."""
