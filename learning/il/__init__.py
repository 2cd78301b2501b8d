"""The IL baseline: classifying the pixel of each point, from successes only."""
