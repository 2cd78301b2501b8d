"""RoboHanger's policy: a value map for each point of the two primitives."""
