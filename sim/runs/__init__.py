"""Run folders: their config, summary, statistics and report."""
