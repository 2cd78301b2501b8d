"""Seeded garments and hangers, any number of them."""
