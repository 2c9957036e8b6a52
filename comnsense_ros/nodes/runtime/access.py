"""How far each node reaches, from its role, the user's flags and the user's own DDS set-up."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from comnsense_ros.nodes.runtime.graph import Place, Role
from comnsense_ros.nodes.runtime.network import FAST_DDS, LOCAL_PROFILE, PROFILE_VARIABLES

_CYCLONE = "rmw_cyclonedds_cpp"


@dataclass(frozen=True)
class Access:
    is_open: bool = False
    """Other hosts can reach the node itself, and it uses the user's middleware."""
    has_link: bool = False
    """Its process, if it needs one, has an end of the thin link."""
    only_answers: bool = False
    """It is open, but does not announce itself to a network of devices that would pay for that."""
    peers: tuple[str, ...] = ()
    middleware: str = FAST_DDS
    """The user's environment names this one."""

    @property
    def driver_advice(self) -> str:
        """It says why a driver's data might not arrive."""
        if self.is_open:
            return (
                f"this node uses {self.middleware}, so give the driver the same, "
                "and the same ROS_DOMAIN_ID"
            )
        return (
            f"{self._on_loopback}; a driver on Cyclone DDS may need 127.0.0.1 among its peers; "
            "for one on another host or middleware, add remote_topics:=true"
        )

    @property
    def server_advice(self) -> str:
        if self.is_open:
            return (
                f"this node uses {self.middleware}; the server needs network:=true, the same "
                "ROS_DOMAIN_ID, and a middleware that speaks to it"
            )
        if self.has_link:
            return (
                f"the link uses {FAST_DDS}; the server needs network:=true and the same "
                "ROS_DOMAIN_ID; without multicast, add peers:=ITS_ADDRESS; if it has a DDS set-up "
                "of its own, add remote_topics:=true"
            )
        return f"{self._on_loopback}; for a server on another host, add network:=true to both"

    @property
    def _on_loopback(self) -> str:
        other = f", not {self.middleware}" if self.middleware != FAST_DDS else ""
        return f"this node uses {FAST_DDS} on loopback{other}"


def access_of(role: Role, network: bool, remote_topics: bool) -> Access:
    """Call it before the environment is changed."""
    for name in PROFILE_VARIABLES:  # ours is meant for drivers, and would undo network:=true
        if _is_local_profile(os.environ.get(name, "")):
            del os.environ[name]
    middleware = os.environ.get("RMW_IMPLEMENTATION") or FAST_DDS
    peers = tuple(filter(None, os.environ.get("ROS_STATIC_PEERS", "").split(";")))
    can_link = network and not _has_own_set_up(middleware)
    if role.place is Place.SERVER:
        is_stock = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET") == "SUBNET"
        return Access(network, can_link, can_link and is_stock and not peers, peers, middleware)
    is_open = role.place is Place.DEVICE and (remote_topics or (network and not can_link))
    return Access(is_open, can_link and not is_open, False, peers, middleware)


def _is_local_profile(path: str) -> bool:
    file = Path(path)
    return file.is_file() and file.read_bytes() == LOCAL_PROFILE.read_bytes()


def _has_own_set_up(middleware: str) -> bool:
    """It may name the one interface that is safe to use, so no link must go round it."""
    if middleware == _CYCLONE:
        return bool(os.environ.get("CYCLONEDDS_URI"))
    own = (*PROFILE_VARIABLES, "ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE")
    return middleware != FAST_DDS or any(map(os.environ.get, own))
