# The server's answer to a Report.
uint8 STORED=0
uint8 DUPLICATE=1
uint8 RETRY=2
uint8 REFUSED=3

string recording
uint32 scan
uint32 checksum      # CRC-32 of the report, since other settings give the same scan another one
float32 retry_after  # s, with RETRY
uint8 status
string reason        # with RETRY or REFUSED
