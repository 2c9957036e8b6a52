"""Our device against the coders and plane finders that could take its place."""
