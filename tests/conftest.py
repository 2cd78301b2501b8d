import os

from sim.device import start_device

# Test processes share the cores, so torch's idle threads must not spin.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
start_device("cpu", threads=2)
