"""In-air hanger insertion with an instrumented hanger, in simulation."""
