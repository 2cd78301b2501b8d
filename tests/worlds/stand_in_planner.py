"""Plans in which each action says for which step it is meant."""

import numpy as np

from benchmarks.deadline_loop import BusyPlanner


class RampPlanner(BusyPlanner):
    """The first joint goes on from where it is seen, by 1 mrad a step."""

    def plan(self, windows, seeds):
        targets = np.tile(windows["state"][:, -1:], (1, self.blueprint.action_offsets[-1] + 1, 1))
        targets[..., 0] += 0.001 * (1 + np.arange(targets.shape[1]))
        return targets
