"""Poses from the range data itself, where a recording has only odometry or nothing."""
