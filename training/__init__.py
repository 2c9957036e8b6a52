"""Simulated buildings and sensors, and the training of the layout prior on them."""
