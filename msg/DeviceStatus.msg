# A device's running totals: its row of run.json. Sent at the start, once a minute and at the end.
uint64 points
uint64 points_examined
uint64 bytes_raw
uint64 bytes_up
uint64 bytes_down
uint32 frames
uint32 frames_dropped
uint32 scans_left_out
uint32 hypotheses
float32 cpu_s
string name
string recording
string calibration  # a JSON object, as in run.json
bool finished  # the recording is over, and each of its reports was acknowledged
