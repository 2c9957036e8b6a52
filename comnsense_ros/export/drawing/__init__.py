"""Drawings: laid out once as a sheet of marks, then written as SVG, PNG or PDF."""
