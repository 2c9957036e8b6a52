"""What RViz and the terminal show of a running graph."""
