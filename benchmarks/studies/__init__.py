"""What the benchmarks of the three studies share: rows, tables, and the published page."""
