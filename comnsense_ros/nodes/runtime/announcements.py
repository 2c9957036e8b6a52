"""A DDS participant's announcement of itself (SPDP, in RTPS 2.x), restated for loopback."""

from __future__ import annotations

import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

_HEADER_BYTES = 20
_FAST_DDS = b"\x01\x0f"
_DATA, _LITTLE_ENDIAN, _INLINE_QOS, _PAYLOAD = 0x15, 0x01, 0x02, 0x04
_ANNOUNCER, _PARTICIPANT = b"\x00\x01\x00\xc2", b"\x00\x00\x01\xc1"
_SENTINEL, _KEY_HASH, _STATUS = 0x01, 0x70, 0x71
_DATA_LOCATOR, _DISCOVERY_LOCATOR, _MULTICAST_LOCATORS = 0x31, 0x32, (0x33, 0x48)
_DISPOSED_AND_UNREGISTERED = b"\0\0\0\x03"
_LOOPBACK = bytes(12) + socket.inet_aton("127.0.0.1")
_AHEAD = 2**20
"""A reader drops what is numbered below the last that it took, and so the original too."""


class Announcement(NamedTuple):
    participant: bytes
    port: int
    """The participant takes discovery traffic here."""
    farewell: bytes
    """This packet makes a reader forget the participant, and addresses that it could not use."""
    on_loopback: bytes


def may_announce(packet: bytes) -> bool:
    return _ANNOUNCER in packet


def restated(packet: bytes, copy_port: int) -> Announcement | None:
    """The new announcement asks for a copy of all discovery traffic at `copy_port`.

    It returns None for any other packet, and for Fast DDS, which finds loopback by itself.
    """
    if packet[:4] != b"RTPS" or packet[6:8] == _FAST_DDS:
        return None
    at = _HEADER_BYTES
    try:
        while at < len(packet):
            kind, flags = packet[at : at + 2]
            order = "<" if flags & _LITTLE_ENDIAN else ">"
            (size,) = struct.unpack_from(order + "H", packet, at + 2)
            body = packet[at + 4 : at + 4 + size if size else None]
            if kind == _DATA and flags & _PAYLOAD and body[8:12] == _ANNOUNCER:
                return _restate(packet[:_HEADER_BYTES], order, flags, body, copy_port)
            at += 4 + len(body)
    except (struct.error, ValueError, LookupError):
        pass
    return None


def _restate(header: bytes, order: str, flags: int, body: bytes, copy_port: int) -> Announcement:
    skipped, number = struct.unpack_from(order + "2xH12xI", body)
    payload = body[4 + skipped :]
    if flags & _INLINE_QOS:
        payload = payload[4 + sum(4 + len(value) for _, value in _parameters(payload, order)) :]
    inner = "<" if payload[1] & _LITTLE_ENDIAN else ">"
    kept = [
        (key, value[:8] + _LOOPBACK if key in (_DATA_LOCATOR, _DISCOVERY_LOCATOR) else value)
        for key, value in _parameters(payload[4:], inner)
        if key not in _MULTICAST_LOCATORS
    ]
    kind, port = struct.unpack_from(inner + "iI", dict(kept)[_DISCOVERY_LOCATOR])
    kept.append((_DISCOVERY_LOCATOR, struct.pack(inner + "iI", kind, copy_port) + _LOOPBACK))
    participant, number = header[8:], _AHEAD + 2 * number
    gone = [(_KEY_HASH, participant + _PARTICIPANT), (_STATUS, _DISPOSED_AND_UNREGISTERED)]
    return Announcement(
        participant,
        port % 2**16,
        header + _data(_INLINE_QOS, number - 1, _packed(gone, "<")),
        header + _data(_PAYLOAD, number, payload[:4] + _packed(kept, inner)),
    )


def _parameters(data: bytes, order: str) -> Iterator[tuple[int, bytes]]:
    at = 0
    while (head := struct.unpack_from(order + "HH", data, at))[0] != _SENTINEL:
        yield head[0], data[at + 4 : at + 4 + head[1]]
        at += 4 + head[1]


def _packed(parameters: list[tuple[int, bytes]], order: str) -> bytes:
    ended = [*parameters, (_SENTINEL, b"")]
    return b"".join(struct.pack(order + "HH", key, len(value)) + value for key, value in ended)


def _data(flag: int, number: int, content: bytes) -> bytes:
    body = struct.pack("<2xH4x4s4xI", 16, _ANNOUNCER, number) + content
    return struct.pack("<BBH", _DATA, flag | _LITTLE_ENDIAN, len(body)) + body
