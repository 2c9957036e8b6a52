# One scan's simplified path in the device's frame. The server makes it from a report.
string recording
uint32 scan
float64 x           # m, the origin of points
float64 y
float64 start_time  # s since the recording's first frame
int16[] points      # x, y of each point, in cm from the origin
uint16[] times      # of each point, in tenths of a second after start_time
