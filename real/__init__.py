"""Real robot cells: their drivers, emulators, safety layer and commands."""
