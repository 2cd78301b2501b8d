from sim.device import start_device

start_device("cpu", threads=2)
