"""The plan's walls, doors and obstacles, from the outlines of its spaces."""
