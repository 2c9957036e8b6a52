"""MCAP files. The `mcap` package parses the records; we step past damage, where it would stop."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile, McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Message, Schema
from mcap.stream_reader import StreamReader

from comnsense_ros.recordings.bags.containers.records import (
    CUT_SHORT,
    Complain,
    Record,
    Topic,
    decompress,
    read_limited,
)

MAGIC = b"\x89MCAP0\r\n"
_PREFIX = struct.Struct("<BQ")


def read_mcap(path: Path, complain: Complain) -> Iterator[Record]:
    types: dict[int, str] = {}
    topics: dict[int, Topic] = {}
    for opcode, prefix, body, whole in _data_section(path, complain):
        try:
            content = (
                _open_chunk(body, whole, complain) if opcode == Opcode.CHUNK else prefix + body
            )
            for record in StreamReader(BytesIO(content), True, emit_chunks=True).records:
                if isinstance(record, Message) and record.channel_id in topics:
                    yield topics[record.channel_id], record.log_time, record.data
                elif isinstance(record, Schema):
                    types[record.id] = record.name
                elif isinstance(record, Channel):
                    type_name = types.get(record.schema_id, "")
                    topics[record.id] = Topic(record.topic, type_name, record.message_encoding)
        except EndOfFile:  # Only a footer would end the reader quietly.
            pass
        except (McapError, struct.error, ValueError, OverflowError):
            if whole:
                complain("has a damaged record")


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
    chunk = Chunk.read(ReadDataStream(BytesIO(body)))
    content = decompress(chunk.compression, chunk.data, chunk.uncompressed_size)
    is_altered = chunk.uncompressed_crc and chunk.uncompressed_crc != zlib.crc32(content)
    if whole and (is_altered or len(content) != chunk.uncompressed_size):
        complain("has a damaged chunk")
        return b""
    return content
