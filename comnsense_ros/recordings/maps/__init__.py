"""Occupancy maps as recordings."""
