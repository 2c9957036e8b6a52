"""Simulated buildings, walks and sensors, and scoring."""
