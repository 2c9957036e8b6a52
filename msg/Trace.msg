# One scan's simplified path in the device's frame, with which the device asks for a hypothesis.
uint32 scan
int32 x            # m, the origin of points
int32 y
string recording
string device
uint8 step         # cm
bool live          # a replay's answer must not depend on timing, so the plan has no part in it
int8[] points      # x, y of each point, in steps from the origin
uint8[] durations  # from the point before, in quarters of a second
