# A device's running totals: its row of run.json. Sent at the start, once a minute and at the end.
uint64 points
uint64 points_examined
uint64 bytes_raw
uint64 bytes_up
uint64 bytes_down
uint32 frames
uint32 frames_dropped
float32 cpu_s
string name
string recording
bool finished  # the recording is over, and each of its reports was acknowledged
