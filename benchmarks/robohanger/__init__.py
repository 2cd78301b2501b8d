"""RoboHanger's tables: all methods, two ablations and four kinds of hanger."""
