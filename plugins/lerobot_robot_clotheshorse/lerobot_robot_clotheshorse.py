"""LeRobot imports this module when it starts, which registers the devices."""

from real.lerobot_plugins import gello, robots

__all__ = ["gello", "robots"]
