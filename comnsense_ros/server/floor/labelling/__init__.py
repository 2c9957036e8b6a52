"""The cells between the lines, and the labelling of them that has the least energy."""
