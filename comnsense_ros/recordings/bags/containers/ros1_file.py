"""ROS 1 bags of format 2.0 (https://wiki.ros.org/Bags/Format/2.0), indexed or not."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.bags.containers.records import (
    CUT_SHORT,
    Complain,
    Record,
    Topic,
    decompress,
    read_limited,
)
from comnsense_ros.recordings.limits import MAX_RECORD_BYTES

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _CHUNK, _CONNECTION = b"\x02", b"\x03", b"\x05", b"\x07"
Fields = dict[bytes, bytes]


def read_ros1(path: Path, complain: Complain) -> Iterator[Record]:
    topics: dict[bytes, Topic] = {}
    index_at = 0
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        try:
            for fields, data, whole in _records(file):
                if fields[b"op"] == _BAG_HEADER:
                    if fields.get(b"encryptor"):
                        raise RecordingError("is encrypted; run `rosbag decrypt` on it first")
                    index_at = int.from_bytes(fields[b"index_pos"], "little")
                elif fields[b"op"] == _CHUNK:
                    size = int.from_bytes(fields[b"size"], "little")
                    if not data and not size:  # A chunk gets its sizes when it is closed.
                        data, size, whole = file.read(MAX_RECORD_BYTES), MAX_RECORD_BYTES, False
                    content = decompress(fields[b"compression"].decode("latin-1"), data, size)
                    if whole and len(content) != size:
                        complain("has a damaged chunk")
                    yield from _messages(io.BytesIO(content), topics)
        except (KeyError, struct.error):
            complain("has a damaged record")
    if not 0 < index_at <= path.stat().st_size:
        complain(CUT_SHORT)


def _messages(chunk: BinaryIO, topics: dict[bytes, Topic]) -> Iterator[Record]:
    for fields, data, whole in _records(chunk):
        if whole and fields[b"op"] == _CONNECTION:
            name, type_name = fields[b"topic"], _fields(data)[b"type"]
            texts = name.decode(errors="replace"), type_name.decode(errors="replace")
            topics[fields[b"conn"]] = Topic(*texts, "ros1")
        elif whole and fields[b"op"] == _MESSAGE and fields[b"conn"] in topics:
            seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
            yield topics[fields[b"conn"]], seconds * 10**9 + nanoseconds, data


def _records(file: BinaryIO) -> Iterator[tuple[Fields, bytes, bool]]:
    while header_size := int.from_bytes(file.read(4), "little"):
        header, stated = read_limited(file, header_size), file.read(4)
        if len(stated) < 4:
            return
        size = int.from_bytes(stated, "little")
        data = read_limited(file, size)
        yield _fields(header), data, len(data) == size


def _fields(header: bytes) -> Fields:
    fields, at = {}, 0
    while at < len(header):
        end = at + 4 + struct.unpack_from("<I", header, at)[0]
        name, _, value = header[at + 4 : end].partition(b"=")
        fields[name], at = value, end
    return fields
