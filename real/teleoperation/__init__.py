"""The parts of `real.teleop`."""
