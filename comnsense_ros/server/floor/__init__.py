"""From the placed scans of one storey to its walls, spaces and doors."""
