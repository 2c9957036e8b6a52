"""The check that a node which should stay on its host listens on loopback alone."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from textwrap import wrap

from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.nodes.runtime.network import LOOPBACK, discovery_ports

_LISTENING = "0A"


def require_loopback(domain: int) -> None:
    """Fail if a socket listens beyond loopback, as Fast DDS may ignore or extend a profile."""
    own = set()
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            own.add(str(descriptor.readlink()))
    for name, address in _listeners(discovery_ports(domain)[1]):
        if name in own and address not in (LOOPBACK, "::1"):
            raise ComnsenseError(
                "this Fast DDS did not accept the profile that keeps a node on its host, so the "
                "node has stopped; its log says why, and network:=true runs without that protection"
            )


def _listeners(udp_ports: range) -> Iterator[tuple[str, str]]:
    """Each socket's name in /proc/self/fd and its address: all TCP servers, and those UDP ports."""
    for table in "udp", "udp6", "tcp", "tcp6":
        file = Path("/proc/net", table)
        for row in map(str.split, file.read_text().splitlines()[1:] if file.exists() else ()):
            words, port = row[1].split(":")
            if int(port, 16) in udp_ports if table.startswith("udp") else row[3] == _LISTENING:
                parts = (int(word, 16).to_bytes(4, sys.byteorder) for word in wrap(words, 8))
                yield f"socket:[{row[9]}]", str(ip_address(b"".join(parts)))
