# One scan's result. All geometry is relative to the pose x, y, yaw.
string recording
uint32 scan
string device
string frame_id         # the device's world frame, which holds the pose
string settings_digest
uint32 epoch            # rises at each jump in tracking
float64 x               # m
float64 y               # m
float64 yaw             # rad
float64 floor_z         # m
bool planar             # from a 2D laser, so without heights

# x1, y1, x2, y2 of each face, in steps of 2 mm. It was seen from the left.
int16[] face_ends
# Six values a face: lowest and highest point above the floor (steps of 5 cm), 8 log2(samples),
# spread (mm), quality (255 is best), and the verdict (0 unchecked, 1 good, 2 missing, 3 sparse)
# plus 128 if the sensor saw past its top.
uint8[] face_traits

int16[] opening_ends    # as face_ends
uint8[] opening_traits  # 0 walked, 1 seen through, 2 closed; plus 128 under a lintel

uint16[] free_sizes     # corners of each ring of free floor; holes run clockwise
int16[] free_points     # x, y of each corner, in cm
int16[] trace           # x, y of each point, in cm
