"""Which nodes exist, for the launch files and for `comnsense run` alike."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Value
from comnsense_ros.core.settings.files import changes_of
from comnsense_ros.nodes.interfaces import names

MAX_BAGS = 32  # three processes each; a ROS domain has ports for 120 on one host


class Place(Enum):
    SERVER = auto()
    DEVICE = auto()
    HOST = auto()
    """It publishes points, so it is never opened to a network."""


class Role(NamedTuple):
    place: Place = Place.SERVER
    shared_memory_mb: int = 0


ROLES = {
    "bag_replayer": Role(Place.HOST, 16),
    "wall_extractor": Role(Place.DEVICE, 2),
    "quality_assessor": Role(Place.DEVICE, 1),
    "trace_segmenter": Role(),
    "rule_inference": Role(),
    "hypothesis_publisher": Role(),
    "map_aggregator": Role(),
    "output_recorder": Role(),
    "view_relay": Role(Place.DEVICE),
}


@dataclass(frozen=True)
class NodeSpec:
    executable: str
    namespace: str
    parameters: Mapping[str, Value] = field(default_factory=dict)
    device: str = ""

    @property
    def label(self) -> str:
        return f"{self.executable} of {self.device}" if self.device else self.executable


class Bag(NamedTuple):
    path: Path
    device: str
    recording: str
    marks: Sequence[str] = ()
    settings: Settings | None = None
    """Its own, if they are not the run's."""
    kept: Mapping[str, object] | None = None
    """What the survey is to remember of it."""


@dataclass(frozen=True)
class Server:
    """The options of a building's server."""

    output: Path
    building: Path | None = None
    fresh: bool = False
    record: bool = False
    frame_id: str = ""
    stay: bool = False


def _path(path: Path | None) -> str:
    return str(path.absolute()) if path else ""


def server_nodes(namespace: str, server: Server, recordings: str = "") -> list[NodeSpec]:
    namespace = names.join(namespace)
    aggregator: dict[str, Value] = {
        "output": _path(server.output),
        "building": _path(server.building),
        "fresh": server.fresh,
        "frame_id": server.frame_id,
        "recordings": recordings,
        "stay": server.stay,
    }
    recorder = NodeSpec("output_recorder", namespace, {"output": _path(server.output)})
    nodes = [
        NodeSpec("map_aggregator", namespace, aggregator),
        NodeSpec("trace_segmenter", namespace),
        NodeSpec("rule_inference", namespace),
        NodeSpec("hypothesis_publisher", namespace),
    ]
    if not server.fresh:
        nodes[1:] = _with(nodes[1:], {"survey": _path(server.output)})
    return [*nodes, recorder] if server.record else nodes


def _with(nodes: list[NodeSpec], parameters: Mapping[str, Value]) -> list[NodeSpec]:
    return [replace(node, parameters={**node.parameters, **parameters}) for node in nodes]


def device_nodes(
    namespace: str,
    device: str,
    settings: Settings,
    bag: Path | None = None,
    rate: float = 0.0,
    recording: str = "",
    **extractor: Value,
) -> list[NodeSpec]:
    own = names.join(namespace, names.token(device))
    nodes = [NodeSpec("wall_extractor", own, {"name": device, "replay": bool(bag), **extractor})]
    if settings.quality.enabled:
        nodes.append(NodeSpec("quality_assessor", own))
    if bag:
        replay: dict[str, Value] = {"bag": _path(bag), "rate": rate, "recording_id": recording}
        nodes.append(NodeSpec("bag_replayer", own, replay))
    return [replace(node, device=device) for node in nodes]


def pipeline_nodes(
    namespace: str, bags: list[Bag], server: Server, settings: Settings, rate: float
) -> list[NodeSpec]:
    """List a server and one device a bag. The first bag gives a new survey its frame."""
    if len(bags) > MAX_BAGS:
        raise SettingsError(
            f"{len(bags)} bags were given, and one graph takes {MAX_BAGS}; run them in turns "
            "into the same folder, or use `comnsense map`"
        )
    awaited = " ".join(":".join([bag.recording, *bag.marks]) for bag in bags)
    nodes = server_nodes(namespace, server, awaited)
    kept = {bag.recording: bag.kept for bag in bags if bag.kept}
    nodes[0:1] = _with(nodes[:1], {"inputs": json.dumps(kept), **changes_of(settings)})
    for bag in bags:
        own = bag.settings or settings
        device = device_nodes(namespace, bag.device, own, bag.path, rate, bag.recording)
        nodes += _with(device, changes_of(own))
    return _with(nodes, {"batch": True})
