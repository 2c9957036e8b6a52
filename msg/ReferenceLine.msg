# A side of a hallway, with a row of rooms on its left.
float64[4] ends  # m; x1, y1, x2, y2
float64 depth    # m
int32 level
float64[] partitions  # m along the line
