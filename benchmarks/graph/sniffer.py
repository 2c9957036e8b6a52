"""Adds up what a host sends on eth0, by the parts of RTPS. It prints the sums when interrupted."""

from __future__ import annotations

import contextlib
import json
import signal
import socket
import struct
from collections import Counter
from collections.abc import Iterator

_EVERY_PROTOCOL = 3
_ETHERNET, _UDP, _RTPS = 14, 8, 20
_DATA, _DATA_FRAGMENT = 0x15, 0x16
_IS_BUILT_IN, _HAS_INLINE_QOS = 0xC0, 0x02
_ROS_GRAPH_WRITER = 1  # a participant's first writer, on ros_discovery_info


def _parts(rtps: bytes) -> Iterator[tuple[str, int]]:
    """What each data submessage carries, and how many bytes of it."""
    at = _RTPS
    while at + 4 <= len(rtps):
        kind, flags, size = struct.unpack_from("<BBH", rtps, at)
        body = rtps[at + 4 : at + 4 + size] if size else rtps[at + 4 :]
        at += 4 + len(body)
        if kind in (_DATA, _DATA_FRAGMENT):
            writer, writer_kind = int.from_bytes(body[8:11], "big"), body[11]
            start = 4 + struct.unpack_from("<H", body, 2)[0]
            if writer_kind & _IS_BUILT_IN or writer == _ROS_GRAPH_WRITER:
                yield "discovery", len(body)
            elif not flags & _HAS_INLINE_QOS:
                yield "messages", len(body) - start


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sums: Counter[str] = Counter()
    fragments: dict[bytes, bytes] = {}
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_EVERY_PROTOCOL))
    tap.bind(("eth0", 0))
    print("listening", flush=True)
    with tap, contextlib.suppress(KeyboardInterrupt):
        while True:
            frame, (_, protocol, direction, *_) = tap.recvfrom(2**17)
            if direction != socket.PACKET_OUTGOING:
                continue
            sums["all"] += len(frame)
            packet = frame[_ETHERNET:]
            if protocol != 0x0800 or packet[9] != socket.IPPROTO_UDP:
                continue
            datagram = fragments.pop(packet[4:6], b"") + packet[4 * (packet[0] & 15) :]
            if packet[6] & 0x20:  # more fragments follow
                fragments[packet[4:6]] = datagram
                continue
            for name, size in _parts(datagram[_UDP:]):
                sums[name] += size
    print(json.dumps(sums))


if __name__ == "__main__":
    main()
