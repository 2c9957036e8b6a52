"""The graph's topic names, qualities of service and messages."""
