"""Emulators of the devices' wire protocols, and the simulated worlds behind them."""
