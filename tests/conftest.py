import gc
import os

from hypothesis.internal.conjecture import providers

from sim.device import start_device

# Test processes share the cores, so torch's idle threads must not spin.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# Hypothesis also draws constants from whichever of our modules are loaded, so that even seeded
# examples would depend on the order of the tests. It has no setting for that.
providers._get_local_constants = lambda: providers._local_constants
gc.set_threshold(50_000)  # As in the commands.
start_device("cpu", threads=2)
