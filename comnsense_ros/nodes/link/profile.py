"""Where the two ends of the link listen, and whom they call.

A device calls its server, which only answers. No device listens to multicast, so none meets
another. The ports lie in the ROS domain's usual range, where no ordinary node looks for peers.
"""

from __future__ import annotations

import socket
import zlib
from collections.abc import Callable, Iterator, Sequence
from string import Template
from typing import NamedTuple

from comnsense_ros.nodes.runtime.network import (
    LOCAL_PROFILE,
    LOOPBACK,
    MULTICAST_GROUP,
    discovery_ports,
    is_free,
)

LEASE = 180  # s of silence after which one end gives the other up
# A server answers a new device once. If that is lost, the device waits for its next announcement.
SERVER_PERIOD, _DEVICE_PERIOD = 10, 30  # s between announcements
_MULTICAST_OFFSET, _DEVICE_OFFSET = 2, 3  # from the domain's first port; DDS uses neither
_SERVER_PORTS = 50
_LISTENING = "<metatrafficMulticastLocatorList>{}</metatrafficMulticastLocatorList>"


class End(NamedTuple):
    building: str
    """The namespace of the building's server."""
    is_server: bool
    peers: Sequence[str] = ()
    """A device calls these hosts, or everyone by multicast if there are none."""


def server_port(domain: int, building: str) -> int:
    """A building's own port, so that a device need call only one on a shared host."""
    return discovery_ports(domain)[1][-1 - zlib.crc32(building.encode()) % _SERVER_PORTS] + 1


def link_profile(end: End, domain: int, warn: Callable[[str], None]) -> bytes:
    first, port = discovery_ports(domain)[0], server_port(domain, end.building)
    everyone = _locator(first + _MULTICAST_OFFSET, MULTICAST_GROUP)
    if end.is_server:
        if not is_free(port):
            warn(f"UDP port {port} is in use, so peers:= misses this server; change its namespace")
        # With nobody to call, Fast DDS would announce itself by multicast.
        own, calls = port, _locator(first + _MULTICAST_OFFSET, LOOPBACK)
    else:
        named = "".join(_locator(port, address) for address in _addresses(end.peers, warn))
        own, calls = first + _DEVICE_OFFSET, named or everyone
    template = Template(LOCAL_PROFILE.with_name("dds_link.xml").read_text(encoding="utf-8"))
    return template.substitute(
        own=_locator(own),
        multicast=_LISTENING.format(everyone) if end.is_server else "",
        calls=calls,
        announcement_period=SERVER_PERIOD if end.is_server else _DEVICE_PERIOD,
        lease=LEASE,
    ).encode()


def _locator(port: int, address: str = "") -> str:
    where = f"<address>{address}</address>" if address else ""
    return f"<locator><udpv4>{where}<port>{port}</port></udpv4></locator>"


def _addresses(hosts: Sequence[str], warn: Callable[[str], None]) -> Iterator[str]:
    for host in hosts:
        try:
            yield socket.gethostbyname(host)
        except (OSError, UnicodeError):
            warn(f"the peer {host} has no IPv4 address; it is looked up again in {LEASE} s")
