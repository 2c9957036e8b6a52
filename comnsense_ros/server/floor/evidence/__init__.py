"""What the scans of one storey saw: surfaces, openings, and free or struck floor."""
