"""Crowd-sensed floor plans from depth cameras and lasers."""
