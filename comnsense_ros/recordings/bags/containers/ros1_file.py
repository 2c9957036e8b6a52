"""ROS 1 bags of format 2.0 (https://wiki.ros.org/Bags/Format/2.0), indexed or not.

`rosbags` parses the records. Its own reader needs the index, which a cut bag has lost.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, ReaderError, RecordType

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.bags.containers.records import (
    CUT_SHORT,
    ROS1_MAGIC,
    Complain,
    Record,
    Topic,
    decompress,
    read_limited,
)
from comnsense_ros.recordings.limits import MAX_RECORD_BYTES


def read_ros1(path: Path, complain: Complain) -> Iterator[Record]:
    topics: dict[int, Topic] = {}
    index_at = 0
    with path.open("rb") as file:
        file.seek(len(ROS1_MAGIC))
        try:
            for kind, header, data, whole in _records(file):
                if kind == RecordType.BAGHEADER:
                    if header.get("encryptor"):
                        raise RecordingError("is encrypted; run `rosbag decrypt` on it first")
                    index_at = header.get_uint64("index_pos")
                elif kind == RecordType.CHUNK:
                    size = header.get_uint32("size")
                    if not data and not size:  # A chunk gets its sizes when it is closed.
                        data, size, whole = file.read(MAX_RECORD_BYTES), MAX_RECORD_BYTES, False
                    content = decompress(header.get_string("compression"), data, size)
                    if whole and len(content) != size:
                        complain("has a damaged chunk")
                    yield from _messages(io.BytesIO(content), topics)
        except (ReaderError, UnicodeDecodeError):
            complain("has a damaged record")
    if not 0 < index_at <= path.stat().st_size:
        complain(CUT_SHORT)


def _messages(chunk: BinaryIO, topics: dict[int, Topic]) -> Iterator[Record]:
    for kind, header, data, whole in _records(chunk):
        if whole and kind == RecordType.CONNECTION:
            type_name = _header(data).get_string("type")
            topics[header.get_uint32("conn")] = Topic(header.get_string("topic"), type_name, "ros1")
        elif whole and kind == RecordType.MSGDATA and header.get_uint32("conn") in topics:
            yield topics[header.get_uint32("conn")], header.get_time("time"), data


def _records(file: BinaryIO) -> Iterator[tuple[int, Header, bytes, bool]]:
    while header_size := int.from_bytes(file.read(4), "little"):
        fields, stated = read_limited(file, header_size), file.read(4)
        if len(stated) < 4:
            return
        size = int.from_bytes(stated, "little")
        header, data = _header(fields), read_limited(file, size)
        yield header.get_uint8("op"), header, data, len(data) == size


def _header(fields: bytes) -> Header:
    return Header.read(io.BytesIO(len(fields).to_bytes(4, "little") + fields))
