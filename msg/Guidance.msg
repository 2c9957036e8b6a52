# What the aggregator hands back to inference and hypothesis.
string frame_id  # the anchor's frame
Rule[] rules
ReferenceLine[] reference_lines
float64[] elevations  # m, of each level's floor

# The recordings placed so far.
string[] recordings
float64[] poses  # x, y, yaw of each one's frame in the anchor's
int32[] levels
