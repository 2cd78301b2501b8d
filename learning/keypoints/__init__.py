"""Finds a hanger's grasp point and tips in a point cloud."""
