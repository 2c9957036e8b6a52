"""From the evidence to the building: the learned prior, and the wall graph that it leads to."""
