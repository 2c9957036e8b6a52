# Follows each batch of replayed messages, so that the extractor takes them all, in the bag's order.
# It stays on the device's host.
uint32 number
string recording
string[] topics   # as the bag names them
string[] types
uint16[] order    # the index in topics of each message of the batch
float32 progress  # from 0 to 1
bool last
