"""What every container delivers."""

from __future__ import annotations

import bz2
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.limits import MAX_RECORD_BYTES

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
_PIECE = 2**20


class Topic(NamedTuple):
    name: str
    type_name: str
    encoding: str
    """It is 'cdr' or 'ros1'; anything else is not ROS."""


Record = tuple[Topic, int, bytes]
"""A record holds a message's topic, when it was recorded in nanoseconds, and its bytes."""

Complain = Callable[[str], None]
"""It takes a description of damage that the reader went past or stopped at."""

CUT_SHORT = "is cut short"


def read_limited(file: BinaryIO, size: int) -> bytes:
    if size > MAX_RECORD_BYTES:
        raise RecordingError(f"has a record of {size:,} bytes; the limit is {MAX_RECORD_BYTES:,}")
    return file.read(size)


def decompress(method: str, data: bytes, size: int) -> bytes:
    """Give at most `size` bytes, and fewer if the data breaks off or is damaged."""
    if method in ("", "none"):
        return data
    if size > MAX_RECORD_BYTES:
        raise RecordingError(f"has a chunk of {size:,} bytes; the limit is {MAX_RECORD_BYTES:,}")
    if method == "zstd":
        return _unzstd(data, size)
    try:
        if method == "bz2":
            return bz2.BZ2Decompressor().decompress(data, size)
        if method == "lz4":
            import lz4.frame

            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data, size))
    except (OSError, RuntimeError):
        return b""
    raise RecordingError(f"is compressed with {method!r}, which is not zstd, lz4 or bz2")


def _unzstd(data: bytes, size: int) -> bytes:
    import zstandard

    pieces: list[bytes] = []
    reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
    try:
        while size > 0 and (piece := reader.read(min(size, 8 * _PIECE))):
            pieces.append(piece)
            size -= len(piece)
    except zstandard.ZstdError:
        pass
    return b"".join(pieces)
