"""Who can reach a node. It is settled through the environment, before the node exists."""

from __future__ import annotations

import errno
import os
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from xml.etree import ElementTree

from comnsense_ros.core.errors import ComnsenseError

LOCAL_PROFILE = Path(__file__).parents[2] / "config" / "dds_local.xml"
FAST_DDS = "rmw_fastrtps_cpp"
LOOPBACK, MULTICAST_GROUP = "127.0.0.1", "239.255.0.1"
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")

_WAYS_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
    "ROS_LOCALHOST_ONLY",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
)
_XML_NAMESPACE = "http://www.eprosima.com"
_NODES_A_PEER = 16  # each is one more discovery packet to each static peer
# At the stock 3 s a device's announcements outweigh its reports, and with the stock lease of 20 s
# each short outage costs a whole discovery.
_RARE_ANNOUNCEMENTS = f"""<discovery_config xmlns="{_XML_NAMESPACE}">
<leaseAnnouncement><sec>10</sec></leaseAnnouncement><leaseDuration><sec>60</sec></leaseDuration>
</discovery_config>"""
# A lost message is repaired at the next heartbeat, which would otherwise take 3 s. This is not in
# the file, which drivers and RViz read as it is, because its name depends on the version.
_QUICK_REPAIR = f"""<times xmlns="{_XML_NAMESPACE}">
<heartbeatPeriod><sec>0</sec><nanosec>250000000</nanosec></heartbeatPeriod></times>"""
_RENAMED_IN_VERSION_3 = {
    b"heartbeatPeriod>": b"heartbeat_period>",
    b"nackSupressionDuration>": b"nack_supression_duration>",
}
_LISTENING = f"""<metatrafficMulticastLocatorList xmlns="{_XML_NAMESPACE}">
<locator><udpv4><address>{MULTICAST_GROUP}</address></udpv4></locator>
</metatrafficMulticastLocatorList>"""
_FIRST_PORT, _PORTS_A_DOMAIN = 7410, 250
_PRIVATE_DOMAINS = range(101, 30, -1)  # above 101 lie Linux's ephemeral ports


def profile(network: bool, shared_memory_mb: int, only_answers: bool = False) -> bytes:
    """Return the local profile with this much shared memory, opened to the network if asked."""
    ElementTree.register_namespace("", _XML_NAMESPACE)
    root = ElementTree.parse(LOCAL_PROFILE).getroot()

    def edit(path: str, text: int | str | None = None) -> None:
        for parent in list(root.iter()):
            for child in parent.findall(path, {"": _XML_NAMESPACE}):
                if text is None:
                    parent.remove(child)
                else:
                    child.text = str(text)

    for writer in root.iter(f"{{{_XML_NAMESPACE}}}data_writer"):
        writer.append(ElementTree.fromstring(_QUICK_REPAIR))
    edit("segment_size", shared_memory_mb * 2**20)
    if not shared_memory_mb:
        edit("transport_descriptor[type='SHM']")
        edit("transport_id[.='shared_memory']")
    if network:
        edit("interfaceWhiteList")
        if only_answers:  # it still calls the programs on its own host
            edit("metatrafficUnicastLocatorList/locator/udpv4/address", "0.0.0.0")
        else:
            edit("metatrafficUnicastLocatorList")
            edit("initialPeersList")
            edit("maxInitialPeersRange", _NODES_A_PEER)
        for builtin in root.iter(f"{{{_XML_NAMESPACE}}}builtin"):
            added = [_RARE_ANNOUNCEMENTS, *[_LISTENING] * only_answers]
            builtin.extend(map(ElementTree.fromstring, added))
    return bytes(ElementTree.tostring(root))


def local_middleware(environment: Mapping[str, str]) -> dict[str, str]:
    """In the environment that it returns, nothing but a profile says whom Fast DDS talks to."""
    return {name: value for name, value in environment.items() if name not in _WAYS_OUT} | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "RMW_IMPLEMENTATION": FAST_DDS,
        "SKIP_DEFAULT_XML_FILE": "1",
    }


def choose_local_middleware() -> None:
    """Call it before rclpy is imported, which loads the middleware that the environment names."""
    os.environ.update(local_middleware({}))
    for name in _WAYS_OUT:
        os.environ.pop(name, None)


def _has_fast_dds_3() -> bool:
    prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":")), sys.prefix]
    return any(Path(prefix, "share", "fastdds", "cmake").is_dir() for prefix in prefixes)


def profile_variable() -> str:
    """The profile's variable: Fast DDS 2 reads only the old name, which Fast DDS 3 deprecates."""
    old, new = PROFILE_VARIABLES
    return new if _has_fast_dds_3() else old


@contextmanager
def using_profile(text: bytes) -> Iterator[None]:
    """Set the profile, which Fast DDS reads once, when the process's first node is made."""
    old, new = PROFILE_VARIABLES
    variables = {old, new}
    if _has_fast_dds_3():  # one old name would make it drop the profile, and open to the network
        for before, after in _RENAMED_IN_VERSION_3.items():
            text = text.replace(before, after)
        variables.remove(old)
        os.environ.pop(old, None)  # it would take precedence
    with tempfile.NamedTemporaryFile(suffix=".xml") as file:
        file.write(text)
        file.flush()
        os.environ.update(dict.fromkeys(variables, file.name))
        try:
            yield
        finally:
            for name in variables:
                del os.environ[name]


def reachable_from(
    network: bool, shared_memory_mb: int = 0, only_answers: bool = False
) -> AbstractContextManager[None]:
    """Create the process's nodes in this block. On a network, a user's own DDS set-up stands."""
    if network and any(map(os.environ.get, PROFILE_VARIABLES)):
        return nullcontext()
    if not network:
        choose_local_middleware()
    elif only_answers:  # the range SUBNET would add multicast to those that it calls
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
    return using_profile(profile(network, shared_memory_mb, only_answers))


def discovery_ports(domain: int) -> tuple[int, range]:
    """Return the port for multicast, and those of which each participant takes one."""
    first = _FIRST_PORT + _PORTS_A_DOMAIN * domain
    return first - 10, range(first, first + _PORTS_A_DOMAIN - 10, 2)


def is_free(port: int) -> bool:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True


@contextmanager
def private_domain() -> Iterator[int]:
    """Give a ROS domain in which nothing runs on this host, and which no other run can take."""
    for domain in _PRIVATE_DOMAINS:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as claim:
            try:  # DDS leaves this port of a domain unused
                claim.bind((LOOPBACK, _FIRST_PORT + _PORTS_A_DOMAIN * domain - 1))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    continue
                raise ComnsenseError(
                    f"127.0.0.1 cannot be used ({error.strerror}); bring the loopback interface up"
                ) from error
            if all(map(is_free, discovery_ports(domain)[1])):
                yield domain
                return
    raise ComnsenseError("every ROS domain on this host is in use; stop another graph first")
