# One scan's result. All geometry is relative to the pose x, y, yaw.
uint8 format_version    # always the first field, so that any release can tell what it has met
bool planar             # from a 2D laser or a map, so without heights
string recording
uint32 scan
string device
string frame_id         # the device's world frame, which holds the pose
string settings_digest  # of the settings, the input and the extractor that made the report
uint32 epoch            # rises at each jump in tracking
float64 x               # m
float64 y               # m
float64 yaw             # rad
float64 floor_z         # m
float64 captured        # s since 1970 at the scan's first frame, or NaN

# The standard deviation of the step from the scan before, in m and rad. It is empty where the
# poses came from a SLAM system.
float32[] step_sigma
float32 agreement       # from 0 to 1, how well the scan's frames agree with each other, or NaN

# x1, y1, x2, y2 of each face, in steps of 2 mm. It was seen from the left.
int16[] face_ends
# Six values a face: lowest and highest point above the floor (steps of 5 cm), 8 log2(samples),
# spread (mm), quality (255 is best), and the verdict (0 unchecked, 1 good, 2 missing, 3 sparse)
# plus 128 if the sensor saw past its top.
uint8[] face_traits

int16[] opening_ends    # as face_ends
# Three values an opening: its kind (0 walked, 1 seen through, 2 closed, 3 window) plus 128 under
# a lintel; then its sill and its head above the floor, in steps of 2.5 cm, or 255 if unseen.
uint8[] opening_traits

uint16[] free_sizes     # corners of each ring of free floor; holes run clockwise
int16[] free_points     # x, y of each corner, in cm
# The cells that rays kept ending in: x and y of the first cell, rows and columns (int16 each), then
# a deflated bit for each cell, row by row. A cell is 10 cm wide.
uint8[] obstacles
int16[] ceiling         # x, y and height above the floor of each patch of ceiling, in cm
int16[] trace           # x, y of each point, in cm
int16[] trace_heights   # cm above floor_z of the ground under each point; empty on a level floor
