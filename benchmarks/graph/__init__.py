"""The graph under load, over real DDS. `make bench-graph` runs it all; ONLY=NAME runs one part."""
