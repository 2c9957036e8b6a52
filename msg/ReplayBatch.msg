# Follows each batch of replayed messages, so that the extractor takes them all, in the bag's order.
# It stays on the device's host.
uint32 number
string recording
string[] topics   # as the bag names them
string[] kinds    # of each topic: DEPTH, CLOUD, TF_STATIC and so on
string[] camera_infos  # of each topic: the topic of its CameraInfo, if it has one
uint16[] order    # the index in topics of each message of the batch
float32 progress  # from 0 to 1
bool last
