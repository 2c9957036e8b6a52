"""Who can reach a node. It is settled through the environment, before the node exists."""

from __future__ import annotations

import errno
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from comnsense_ros.core.errors import ComnsenseError

LOCAL_PROFILE = Path(__file__).parents[2] / "config" / "dds_local.xml"

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_WAYS_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
)
_FAST_DDS = "rmw_fastrtps_cpp"
_XML_NAMESPACE = "http://www.eprosima.com"
_NODES_A_PEER = 16  # each is one more discovery packet to each static peer
# At the stock 3 s a device's announcements outweigh its reports, and with the stock lease of 20 s
# each short outage costs a whole discovery.
_RARE_ANNOUNCEMENTS = f"""<discovery_config xmlns="{_XML_NAMESPACE}">
<leaseAnnouncement><sec>10</sec></leaseAnnouncement><leaseDuration><sec>60</sec></leaseDuration>
</discovery_config>"""
_FIRST_PORT, _PORTS_A_DOMAIN = 7410, 250
_PRIVATE_DOMAINS = range(101, 30, -1)  # above 101 lie Linux's ephemeral ports


def profile(network: bool, shared_memory_mb: int) -> bytes:
    """It returns the local profile with this much shared memory, opened to the network if asked."""
    ElementTree.register_namespace("", _XML_NAMESPACE)
    root = ElementTree.parse(LOCAL_PROFILE).getroot()

    def edit(path: str, text: int | None = None) -> None:
        for parent in list(root.iter()):
            for child in parent.findall(path, {"": _XML_NAMESPACE}):
                if text is None:
                    parent.remove(child)
                else:
                    child.text = str(text)

    edit("segment_size", shared_memory_mb * 2**20)
    if not shared_memory_mb:
        edit("transport_descriptor[type='SHM']")
        edit("transport_id[.='shared_memory']")
    if network:
        edit("interfaceWhiteList")
        edit("metatrafficUnicastLocatorList")
        edit("initialPeersList")
        edit("maxInitialPeersRange", _NODES_A_PEER)
        for builtin in root.iter(f"{{{_XML_NAMESPACE}}}builtin"):
            builtin.append(ElementTree.fromstring(_RARE_ANNOUNCEMENTS))
    return bytes(ElementTree.tostring(root))


def choose_local_middleware() -> None:
    """Call it before rclpy is imported, which loads the middleware that the environment names."""
    for name in _WAYS_OUT:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
    os.environ["RMW_IMPLEMENTATION"] = _FAST_DDS
    os.environ["SKIP_DEFAULT_XML_FILE"] = "1"


@contextmanager
def reachable_from(network: bool, shared_memory_mb: int = 0) -> Iterator[None]:
    """Create the process's nodes in this block. On a network, a user's own DDS set-up stands."""
    if network and any(map(os.environ.get, _PROFILE_VARIABLES)):
        yield
        return
    if not network:
        choose_local_middleware()
    with tempfile.NamedTemporaryFile(suffix=".xml") as file:
        file.write(profile(network, shared_memory_mb))
        file.flush()
        os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, file.name))
        try:
            yield
        finally:
            for name in _PROFILE_VARIABLES:
                del os.environ[name]


def middleware_advice(network: bool) -> str:
    """It says why a driver's data might not arrive. Ask before the environment is changed."""
    own = os.environ.get("RMW_IMPLEMENTATION") or _FAST_DDS
    if network:
        return f"this node uses {own}, so give the driver the same, and the same ROS_DOMAIN_ID"
    advice = f"this node uses {_FAST_DDS} on loopback"
    if own != _FAST_DDS:
        advice += f", not {own}"
    return (
        f"{advice}; for a driver on another host or a middleware that it misses, add network:=true"
    )


def discovery_ports(domain: int) -> tuple[int, range]:
    """It returns the port for multicast, and those of which each participant takes one."""
    first = _FIRST_PORT + _PORTS_A_DOMAIN * domain
    return first - 10, range(first, first + _PORTS_A_DOMAIN - 10, 2)


def _is_in_use(domain: int) -> bool:
    for port in discovery_ports(domain)[1]:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                return True
    return False


@contextmanager
def private_domain() -> Iterator[int]:
    """It gives a ROS domain in which nothing runs on this host, and which no other run can take."""
    for domain in _PRIVATE_DOMAINS:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as claim:
            try:  # DDS leaves this port of a domain unused
                claim.bind(("127.0.0.1", _FIRST_PORT + _PORTS_A_DOMAIN * domain - 1))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    continue
                raise ComnsenseError(
                    f"127.0.0.1 cannot be used ({error.strerror}); bring the loopback interface up"
                ) from error
            if not _is_in_use(domain):
                yield domain
                return
    raise ComnsenseError("every ROS domain on this host is in use; stop another graph first")
