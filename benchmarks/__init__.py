"""Speed and fidelity benchmarks."""
