"""Drives an emulated arm from a process that a test is going to kill."""

import numpy as np

from real.clock import LockstepClock


class Driver:
    def __init__(self, section):
        self.arm = section.open("arm", LockstepClock(lambda time: ()), {})
        self.arm.connect()
        self.arm.enable()

    def send(self, joints):
        self.arm.send(np.array(joints))
