"""The grammar adds the rooms that nobody entered."""
