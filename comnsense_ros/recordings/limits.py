"""Sizes past which input is refused before any memory is spent on it."""

MAX_POINTS_A_FRAME = 5_000_000
MAX_IMAGE_PIXELS = 4096 * 4096
MAX_MAP_PIXELS = 80_000_000
MAX_RECORD_BYTES = 512 * 2**20
"""One message, or one chunk of a bag once it is decompressed."""
MAX_CLOUD_FILE_POINTS = 200_000_000
MAX_CLOUD_FILE_EXTENT = 500.0
"""Metres from the middle of a registered cloud."""
