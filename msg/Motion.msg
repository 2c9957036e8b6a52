# A segmented trace, in the device's frame.
string recording
uint32 scan
string device
Building building
float64[] segment_ends    # m; x1, y1, x2, y2 of each straight stretch
float64[] segment_speeds  # m/s
bool[] segment_in_room
uint32[] visit_sizes      # corners of each room visit's outline
float64[] visit_points    # m; x, y of each corner
