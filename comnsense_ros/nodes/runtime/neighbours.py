"""How a node on loopback meets the programs on its host that use another DDS, such as Cyclone.

They listen on every address, but announce only the network's, and only by multicast. A node that
is bound to 127.0.0.1 neither hears that nor could use it, so each announcement is passed on to it
with the loopback address. Cyclone in turn ignores an announcement that is not sent to its network
address, so the node's are passed on to that. All further traffic is direct.
"""

from __future__ import annotations

import select
import socket
import sys
import threading
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from textwrap import wrap

from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.nodes.runtime.announcements import may_announce, restated
from comnsense_ros.nodes.runtime.network import LOOPBACK, MULTICAST_GROUP, discovery_ports

_LOOK_PERIOD = 1.0
_FORGET_AFTER = 100.0  # s without an announcement
_LARGEST_PACKET = 2**16
_SOCKET_TABLES = Path("/proc/net")
_LISTENING = "0A"


def meet_neighbours(domain: int) -> None:
    """It starts a thread that lasts as long as the process. The process's node must exist."""
    if _SOCKET_TABLES.exists():
        threading.Thread(target=_pass_on_announcements, args=(domain,), daemon=True).start()


def require_loopback(domain: int) -> None:
    """Fast DDS drops a profile that it cannot parse, and may add transports to one that it can."""
    ports = discovery_ports(domain)[1]
    own = [one for table in ("udp", "udp6") for one in _own_sockets(ports, table)]
    own += [one for table in ("tcp", "tcp6") for one in _own_sockets(range(2**16), table)]
    if any(address not in (LOOPBACK, "::1") for address, _ in own):
        raise ComnsenseError(
            "this Fast DDS did not accept the profile that keeps a node on its host, so the node "
            "has stopped; its log says why, and network:=true runs without that protection"
        )


def _bound_sockets(table: str = "udp") -> dict[str, tuple[str, int]]:
    """Those that others can reach. The keys are what the links in /proc/self/fd call them."""
    sockets, file = {}, _SOCKET_TABLES / table
    for row in map(str.split, file.read_text().splitlines()[1:] if file.exists() else ()):
        if table.startswith("udp") or row[3] == _LISTENING:
            words, port = row[1].split(":")
            packed = b"".join(int(word, 16).to_bytes(4, sys.byteorder) for word in wrap(words, 8))
            sockets[f"socket:[{row[9]}]"] = str(ip_address(packed)), int(port, 16)
    return sockets


def _own_sockets(ports: range, table: str = "udp") -> list[tuple[str, int]]:
    sockets, own = _bound_sockets(table), []
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError, KeyError):
            own.append(sockets[str(descriptor.readlink())])
    return [(address, port) for address, port in own if port in ports]


def _is_this_host(address: str) -> bool:
    """It asks the routing table, and sends nothing. Linux drops packets that forge its address."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe, suppress(OSError):
        probe.connect((address, 1))
        return bool(probe.getsockname()[0] == address)
    return False


def _pass_on_announcements(domain: int) -> None:
    group_port, own_ports = discovery_ports(domain)
    while group_port not in (port for _, port in _bound_sockets().values()):
        time.sleep(_LOOK_PERIOD)
    if not (own := _own_sockets(own_ports)):
        return
    with (
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
        suppress(OSError),  # the port's holder is no DDS program, and does not share it
    ):
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # It need not join the group, which the network would see: the neighbour has done that.
        listener.bind((MULTICAST_GROUP, group_port))
        sender.bind((LOOPBACK, 0))
        _relay(listener, sender, own[0])


def _relay(listener: socket.socket, sender: socket.socket, node: tuple[str, int]) -> None:
    neighbours: dict[bytes, tuple[float, tuple[str, int]]] = {}
    while True:
        (ready, *_), _, _ = select.select([sender, listener], [], [])
        packet, (address, _) = ready.recvfrom(_LARGEST_PACKET)
        now = time.monotonic()
        neighbours = {key: one for key, one in neighbours.items() if now < one[0] + _FORGET_AFTER}
        if ready is sender:
            for _, neighbour in neighbours.values() if may_announce(packet) else ():
                with suppress(OSError):
                    sender.sendto(packet, neighbour)
            continue
        needs_help = address != LOOPBACK and _is_this_host(address)
        if needs_help and (announcement := restated(packet, sender.getsockname()[1])):
            if announcement.participant not in neighbours:
                sender.sendto(announcement.farewell, node)
            neighbours[announcement.participant] = now, (address, announcement.port)
            sender.sendto(announcement.on_loopback, node)
