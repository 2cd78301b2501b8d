"""Is an extra sensor channel informative? Its distribution, and what changes it."""
