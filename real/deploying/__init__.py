"""The parts of `real.deploy`."""
