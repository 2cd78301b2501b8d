"""A cell as a robot of LeRobot's, and its Gellos as a teleoperator."""
