"""Where simulated walkers go."""
