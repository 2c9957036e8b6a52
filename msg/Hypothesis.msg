# Where a scan's walls may be, in the device's frame. It holds none where too little is known.
uint32 scan
int32 x       # m, the origin of walls
int32 y
string recording
int8[] walls  # x1, y1, x2, y2 of each wall, in steps from the origin
uint8 step    # cm
