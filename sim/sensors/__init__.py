"""Cameras and rays, computed in kernels with no display."""
