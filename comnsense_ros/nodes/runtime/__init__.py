"""Which nodes exist, and how their processes start, connect and end."""
