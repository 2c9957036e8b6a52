"""MCAP files. We step past damage, where the `mcap` package would stop.

It parses all records but messages, for which it takes four times as long.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Schema

from comnsense_ros.recordings.bags.containers.records import (
    CUT_SHORT,
    Complain,
    Record,
    Topic,
    decompress,
    read_limited,
)
from comnsense_ros.recordings.limits import MAX_RECORD_BYTES

MAGIC = b"\x89MCAP0\r\n"
_PREFIX = struct.Struct("<BQ")
_MESSAGE = int(Opcode.MESSAGE)
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # the channel and the log time


def read_mcap(path: Path, complain: Complain) -> Iterator[Record]:
    types: dict[int, str] = {}
    topics: dict[int, Topic] = {}
    for outer, prefix, body, whole in _data_section(path, complain):
        try:
            content = _open_chunk(body, whole, complain) if outer == Opcode.CHUNK else prefix + body
            for opcode, start, end in _records_in(content):
                if opcode == _MESSAGE:
                    channel, log_time = _MESSAGE_HEAD.unpack_from(content, start)
                    start += _MESSAGE_HEAD.size
                    if channel in topics and (start < len(content) or start == end):
                        yield topics[channel], log_time, content[start:end]
                elif opcode == Opcode.SCHEMA:
                    schema = Schema.read(_stream(content[start:end]))
                    types[schema.id] = schema.name
                elif opcode == Opcode.CHANNEL:
                    record = Channel.read(_stream(content[start:end]))
                    type_name = types.get(record.schema_id, "")
                    topics[record.id] = Topic(record.topic, type_name, record.message_encoding)
        except (McapError, struct.error, ValueError, OverflowError):
            if whole:
                complain("has a damaged record")


def _stream(data: bytes) -> ReadDataStream:
    return ReadDataStream(BytesIO(data))


def _records_in(content: bytes) -> Iterator[tuple[int, int, int]]:
    """Each record's opcode, and where its body starts and should end."""
    end = 0
    while end < len(content):
        opcode, size = _PREFIX.unpack_from(content, end)
        start, end = end + _PREFIX.size, end + _PREFIX.size + size
        if size > MAX_RECORD_BYTES or (opcode == _MESSAGE and size < _MESSAGE_HEAD.size):
            raise ValueError("a record's size is impossible")
        yield opcode, start, end


def _data_section(path: Path, complain: Complain) -> Iterator[tuple[int, bytes, bytes, bool]]:
    """Yield each useful record's opcode, prefix and body, and whether the body is whole."""
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        # After a power loss, a file system leaves zeros.
        while len(prefix := file.read(_PREFIX.size)) == _PREFIX.size and prefix[0]:
            opcode, size = _PREFIX.unpack(prefix)
            if opcode in (Opcode.DATA_END, Opcode.FOOTER):
                return
            if opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE, Opcode.CHUNK):
                body = read_limited(file, size)
                yield opcode, prefix, body, len(body) == size
            else:
                file.seek(min(size, 2**40), 1)
    complain(CUT_SHORT)


def _open_chunk(body: bytes, whole: bool, complain: Complain) -> bytes:
    """Unlike the package, this bounds a chunk's size and unpacks one that breaks off."""
    chunk = Chunk.read(_stream(body))
    content = decompress(chunk.compression, chunk.data, chunk.uncompressed_size)
    is_altered = chunk.uncompressed_crc and chunk.uncompressed_crc != zlib.crc32(content)
    if whole and (is_altered or len(content) != chunk.uncompressed_size):
        complain("has a damaged chunk")
        return b""
    return content
