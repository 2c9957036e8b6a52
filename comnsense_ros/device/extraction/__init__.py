"""A scan's key frames become faces, openings, obstacles and free floor."""
