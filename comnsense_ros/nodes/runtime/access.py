"""How far each node reaches, from its role, the user's flags and the user's own DDS set-up.

A device's node uses the middleware of its input. Where its server has another, a link process
speaks that one.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from comnsense_ros.nodes.runtime.graph import Place, Role
from comnsense_ros.nodes.runtime.network import FAST_DDS, LOCAL_PROFILE, PROFILE_VARIABLES

_CYCLONE, _ZENOH = "rmw_cyclonedds_cpp", "rmw_zenoh_cpp"


class LinkKind(Enum):
    THIN = auto()
    """Fast DDS with the link's own profile, between hosts."""
    USERS = auto()
    """The user's middleware and set-up, for a device that stays on loopback with its replayer."""
    LOOPBACK = auto()
    """Fast DDS on loopback, for a device on the user's middleware and a server on its host."""


@dataclass(frozen=True)
class Access:
    is_open: bool = False
    """Other hosts can reach the node itself, and it uses the user's middleware."""
    link: LinkKind | None = None
    """Its process, if it needs one, has this end of a link."""
    only_answers: bool = False
    """It is open, but does not announce itself to a network of devices that would pay for that."""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The user's, before the node changed it."""

    @property
    def middleware(self) -> str:
        return self.environment.get("RMW_IMPLEMENTATION") or FAST_DDS

    @property
    def peers(self) -> tuple[str, ...]:
        return tuple(filter(None, self.environment.get("ROS_STATIC_PEERS", "").split(";")))

    @property
    def driver_advice(self) -> str:
        """Say why a driver's data might not arrive."""
        if self.is_open:
            return f"this node uses {self._users}; give the driver the same, and its ROS_DOMAIN_ID"
        return (
            f"{self._on_loopback}; a driver on Cyclone DDS may need 127.0.0.1 among its peers; "
            "for one on another host or middleware, add remote_topics:=true"
        )

    @property
    def server_advice(self) -> str:
        if self.link is LinkKind.THIN:
            return (
                f"the link uses {FAST_DDS}; the server needs network:=true and the same "
                "ROS_DOMAIN_ID; without multicast, add peers:=ITS_ADDRESS; if it has a DDS set-up "
                "of its own, add remote_topics:=true"
            )
        if self.is_open or self.link:
            return (
                f"this device uses {self._users}; the server needs network:=true, the same "
                "ROS_DOMAIN_ID, and a middleware that speaks to it"
            )
        return f"{self._on_loopback}; for a server on another host, add network:=true to both"

    @property
    def _users(self) -> str:
        router = ", which needs its router rmw_zenohd" if self.middleware == _ZENOH else ""
        return self.middleware + router

    @property
    def _on_loopback(self) -> str:
        other = f", not {self.middleware}" if self.middleware != FAST_DDS else ""
        return f"this node uses {FAST_DDS} on loopback{other}"


def access_of(role: Role, network: bool, remote_topics: bool, replay: bool = False) -> Access:
    """Call it before the environment is changed. `replay`: a bag_replayer feeds the device."""
    for name in PROFILE_VARIABLES:  # ours is meant for drivers, and would undo network:=true
        if _is_local_profile(os.environ.get(name, "")):
            del os.environ[name]
    closed = Access(environment=dict(os.environ))
    has_own_set_up = _has_own_set_up(closed.middleware)
    thin = LinkKind.THIN if network and not has_own_set_up else None
    if role.place is Place.HOST:
        return closed
    if role.place is Place.SERVER:
        is_stock = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET") == "SUBNET"
        only_answers = bool(thin) and is_stock and not closed.peers
        return replace(closed, is_open=network, link=thin, only_answers=only_answers)
    if not (remote_topics or (network and has_own_set_up)):
        return replace(closed, link=thin)
    if closed.middleware == FAST_DDS and not has_own_set_up:  # it meets the nodes on loopback
        return replace(closed, is_open=True)
    if replay:
        return replace(closed, link=LinkKind.USERS)
    return replace(closed, is_open=True, link=None if network else LinkKind.LOOPBACK)


def _is_local_profile(path: str) -> bool:
    file = Path(path)
    return file.is_file() and file.read_bytes() == LOCAL_PROFILE.read_bytes()


def _has_own_set_up(middleware: str) -> bool:
    """Whether the user has configured DDS, perhaps for safety, so the link must not bypass it."""
    if middleware == _CYCLONE:
        return bool(os.environ.get("CYCLONEDDS_URI"))
    own = (*PROFILE_VARIABLES, "ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE")
    return middleware != FAST_DDS or any(map(os.environ.get, own))
