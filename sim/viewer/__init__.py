"""The parts of `python -m sim.view`."""
