"""The parts of a simulated building."""
