"""The lines on which walls may stand, and the gaps in them."""
