"""One recording's reports as a file.

It is the signature, one byte for the version, and a zlib stream of records. Each record is its
length as four little-endian bytes, and then its bytes. The first is the device's figures as JSON.
The others are reports as they are sent, so each one states its own format.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, fields

from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.model.outcome import DeviceStats, read_calibration

SIGNATURE = b"\x89COMNSENSE\r\n"
VERSION = 1
MAX_BYTES = 32 * 2**20  # unpacked
MAX_REPORTS = 10_000
_LONGEST_FIGURES = 16_384  # bytes
_LARGEST_FIGURE = 1e15
_DAMAGED = "it is cut short or damaged; copy it again"


def pack_file(stats: DeviceStats, reports: Sequence[bytes]) -> bytes:
    figures = json.dumps(asdict(stats), default=lambda number: number.item()).encode()
    body = b"".join(len(one).to_bytes(4, "little") + one for one in (figures, *reports))
    _check_size(len(body), len(reports))
    return SIGNATURE + bytes([VERSION]) + zlib.compress(body, 9)


def unpack_file(data: bytes) -> tuple[DeviceStats, list[bytes]]:
    """Read a file's figures and reports. The reports themselves are not checked."""
    version, packed = data[len(SIGNATURE) : len(SIGNATURE) + 1], data[len(SIGNATURE) + 1 :]
    if version > bytes([VERSION]):
        raise ReportError(f"it has the newer format {version[0]}; upgrade comnsense")
    try:
        body = (stream := zlib.decompressobj()).decompress(packed, MAX_BYTES + 1)
    except zlib.error as error:
        raise ReportError(_DAMAGED) from error
    records: list[bytes] = []
    at = 0
    while at < len(body):
        _check_size(len(body), len(records))
        start = at + 4
        at = start + int.from_bytes(body[at:start], "little")
        records.append(body[start:at])
    if at != len(body) or not (stream.eof and records):
        raise ReportError(_DAMAGED)
    return _figures(records[0]), records[1:]


def _check_size(size: int, reports: int) -> None:
    if size > MAX_BYTES or reports > MAX_REPORTS:
        raise ReportError(
            f"a file may hold {MAX_REPORTS:,} reports and {MAX_BYTES // 2**20} MB; "
            "extract the recording in parts"
        )


def _figures(record: bytes) -> DeviceStats:
    """A figure that is missing or makes no sense counts as 0, and an unknown one is ignored."""
    try:
        given = dict(json.loads(record[:_LONGEST_FIGURES]))
        stats = DeviceStats("", calibration=read_calibration(json.dumps(given.get("calibration"))))
    except (RecursionError, TypeError, ValueError) as error:
        raise ReportError(_DAMAGED) from error
    for field in fields(stats):
        value, kind = given.get(field.name), type(getattr(stats, field.name))
        if kind in (int, float) and isinstance(value, int | float) and 0 <= value < _LARGEST_FIGURE:
            setattr(stats, field.name, kind(value))
    return stats
