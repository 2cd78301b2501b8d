"""Chooses each point where the successes had it."""

from learning.value_maps.network import Architecture
from learning.value_maps.policy import ValueMapPolicy

ARCHITECTURES = {
    "small": Architecture(conditioned=False),
    "paper": Architecture(view=128, widths=(8, 16, 32, 64, 128), patch=1, conditioned=False),
}


class IlPolicy(ValueMapPolicy):
    """Its maps are the logits of a choice among the pixels, and not of success at each."""

    KIND = "il"
    FILE_NAME = "il.safetensors"
