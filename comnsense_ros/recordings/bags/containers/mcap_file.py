"""MCAP (https://mcap.dev/spec), down to the last whole message of a chunk that breaks off."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from comnsense_ros.recordings.bags.containers.records import (
    CUT_SHORT,
    Complain,
    Record,
    Topic,
    decompress,
    read_limited,
)

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 0x02, 0x03, 0x04, 0x05, 0x06, 0x0F
_PREFIX = struct.Struct("<BQ")
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")
_CHUNK_HEAD = struct.Struct("<16xQI")


def read_mcap(path: Path, complain: Complain) -> Iterator[Record]:
    channels = _Channels()
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        while len(prefix := file.read(_PREFIX.size)) == _PREFIX.size:
            opcode, size = _PREFIX.unpack(prefix)
            if opcode in (_DATA_END, _FOOTER):
                return
            if opcode == 0:  # The zeros that a file system leaves after a power loss.
                break
            if opcode not in (_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK):
                file.seek(min(size, 2**40), 1)
                continue
            body = memoryview(read_limited(file, size))
            try:
                if opcode == _CHUNK:
                    yield from channels.walk(_open_chunk(body, len(body) == size, complain))
                elif len(body) == size and (record := channels.take(opcode, body)):
                    yield record
            except struct.error:
                if len(body) == size:
                    complain("has a damaged record")
    complain(CUT_SHORT)


def _text(body: memoryview, at: int) -> tuple[str, int]:
    end = at + 4 + struct.unpack_from("<I", body, at)[0]
    return str(body[at + 4 : end], "utf-8", "replace"), end


def _open_chunk(body: memoryview, whole: bool, complain: Complain) -> memoryview:
    size, checksum = _CHUNK_HEAD.unpack_from(body)
    method, at = _text(body, _CHUNK_HEAD.size)
    (stored_size,) = struct.unpack_from("<Q", body, at)
    content = decompress(method, body[at + 8 : at + 8 + stored_size], size)
    if whole and (len(content) != size or (checksum and zlib.crc32(content) != checksum)):
        complain("has a damaged chunk")
        return memoryview(b"")
    return memoryview(content)


class _Channels:
    def __init__(self) -> None:
        self._types: dict[int, str] = {}
        self._topics: dict[int, Topic] = {}

    def walk(self, content: memoryview) -> Iterator[Record]:
        at = 0
        while at + _PREFIX.size <= len(content):
            opcode, size = _PREFIX.unpack_from(content, at)
            at += _PREFIX.size + size
            if at > len(content) or opcode == 0:
                return
            if record := self.take(opcode, content[at - size : at]):
                yield record

    def take(self, opcode: int, body: memoryview) -> Record | None:
        if opcode == _MESSAGE:
            channel, time = _MESSAGE_HEAD.unpack_from(body)
            if topic := self._topics.get(channel):
                return topic, time, body[_MESSAGE_HEAD.size :]
        elif opcode == _SCHEMA:
            self._types[struct.unpack_from("<H", body)[0]] = _text(body, 2)[0]
        elif opcode == _CHANNEL:
            channel, schema = struct.unpack_from("<HH", body)
            name, at = _text(body, 4)
            self._topics[channel] = Topic(name, self._types.get(schema, ""), _text(body, at)[0])
        return None
