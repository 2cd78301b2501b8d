"""Geometry: procedural garments and hangers, and users' own meshes."""
