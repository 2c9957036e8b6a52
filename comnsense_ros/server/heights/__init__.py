"""The third dimension of a plan: ceilings, windows, columns and stairs."""
