"""Drivers. Each imports its client library only when it connects."""
