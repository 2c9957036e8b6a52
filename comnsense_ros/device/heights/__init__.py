"""The third dimension of a scan: ceilings, windows and the ground under the trace."""
