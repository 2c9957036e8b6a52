# Where the aggregator has placed each recording.
string frame_id       # the anchor's frame
float64[] elevations  # m, of each level's floor
string[] recordings
float64[] poses       # x, y, yaw of each one's frame in the anchor's
int32[] levels
