"""A leader: an arm without torque, which a person moves to show a follower where to go."""

import numpy as np

from real.device import Device, DeviceSection


class LeaderSection(DeviceSection):
    follows: str
    """The name of the arm that it commands."""

    @property
    def drives(self) -> tuple[str, ...]:
        """The devices whose targets, one after the other, are its `position`."""
        return (self.follows,)


class Leader[S: LeaderSection](Device[S]):
    def align(self, follower: np.ndarray) -> None:
        """Count whole turns from the follower's position, if the joints can make them."""
