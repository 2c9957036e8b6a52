"""Rows of a bag's message table straight from its leaf pages (https://sqlite.org/fileformat.html).

SQLite reaches leaves through inner pages, which may lie in the lost part of a file.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from comnsense_ros.recordings.limits import MAX_RECORD_BYTES

_TABLE_LEAF = 0x0D
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}
_FIRST_BLOB_TYPE = 12


def salvage_rows(path: Path, after: int) -> Iterator[tuple[int, int, bytes]]:
    """Yield the topic, time and data of each whole message with a row id above `after`."""
    with path.open("rb") as file:
        stated, reserved = struct.unpack_from(">H2xB", file.read(100), 16)
        size = 65536 if stated == 1 else stated
        for start in range(size, path.stat().st_size - size + 1, size):
            file.seek(start)
            page = file.read(size)[: size - reserved]
            if page[0] != _TABLE_LEAF:
                continue
            with suppress(IndexError, KeyError, ValueError, struct.error):
                (count,) = struct.unpack_from(">H", page, 3)
                for at in struct.unpack_from(f">{count}H", page, 8):
                    length, at = _varint(page, at)
                    row, at = _varint(page, at)
                    if row > after and length <= MAX_RECORD_BYTES:
                        yield _message(_payload(file, page, at, length, size))


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError("no length or row id of a bag is that large")


def _payload(file: BinaryIO, page: bytes, at: int, length: int, page_size: int) -> bytes:
    usable = len(page)
    if length <= usable - 35:
        return page[at : at + length]
    least = (usable - 12) * 32 // 255 - 23
    local = least + (length - least) % (usable - 4)
    local = local if local <= usable - 35 else least
    payload, link = bytearray(page[at : at + local]), page[at + local : at + local + 4]
    while len(payload) < length:
        (number,) = struct.unpack(">I", link)
        if not number:
            raise ValueError("the chain of overflow pages ends early")
        file.seek((number - 1) * page_size)
        link = file.read(4)
        payload += file.read(usable - 4)
    return bytes(payload[:length])


def _message(record: bytes) -> tuple[int, int, bytes]:
    """The columns are the row id, which is stored as NULL, two integers and a blob."""
    start, at = _varint(record, 0)
    types = []
    while at < start:
        column, at = _varint(record, at)
        types.append(column)
    _, *integers, blob = types
    numbers = []
    for column in integers:
        end = start + _INTEGER_SIZES[column]
        numbers.append(int.from_bytes(record[start:end], "big", signed=True) + (column == 9))
        start = end
    topic, time = numbers
    if blob != _FIRST_BLOB_TYPE + 2 * (len(record) - start):
        raise ValueError("not a message")
    return topic, time, record[start:]
