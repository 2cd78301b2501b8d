"""The study of the instrumented hanger, in simulation."""
