"""Runs the control tasks in simulation: their registry, envs, runs and reports."""
