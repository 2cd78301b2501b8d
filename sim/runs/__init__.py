"""What the commands share: run folders, progress, statistics and reports."""
