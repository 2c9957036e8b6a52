"""The paper's evaluation, on our own recordings."""
