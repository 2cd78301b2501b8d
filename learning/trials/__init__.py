"""Does one policy succeed more often than another? Matched trials, simulated or on hardware."""
