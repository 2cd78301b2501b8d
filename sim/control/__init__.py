"""What the simulated control tasks share: their scenes, their runs, and a cell for new ones."""
