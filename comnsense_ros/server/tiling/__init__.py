"""A large storey is drawn in overlapping tiles, which are then sewn together.

So its memory follows the floor that was seen, and a new scan redraws only the tiles near it.
"""
