# Where a scan's walls may be, in the device's frame.
string recording
uint32 scan
float64 x      # m, the origin of walls
float64 y
int16[] walls  # x1, y1, x2, y2 of each wall, in cm from the origin
