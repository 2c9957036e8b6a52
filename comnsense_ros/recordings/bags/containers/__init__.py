"""The files that bags are stored in, each read from front to back so that no index is needed."""
