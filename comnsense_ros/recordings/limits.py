"""Sizes past which input is refused before any memory is spent on it."""

MAX_POINTS_A_FRAME = 5_000_000
MAX_IMAGE_PIXELS = 4096 * 4096
MAX_MAP_PIXELS = 80_000_000
MAX_RECORD_BYTES = 512 * 2**20
"""One message, or one chunk of a bag once it is decompressed."""
MAX_CLOUD_FILE_POINTS = 200_000_000
MAX_CLOUD_FILE_EXTENT = 500.0
"""Metres from the middle of a registered cloud."""
MAX_ZIP_FILES = 500_000
MAX_ZIP_RATIO, SMALL_ZIP_BYTES = 100, 2**30
"""An archive may unpack to so many times its size, or to so many bytes if that is more."""
