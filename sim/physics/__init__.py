"""The batched cloth solver."""
