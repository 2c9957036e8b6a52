"""Which topics of a bag are used, or what it lacks."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.frame_graph import FrameGraph, Link, Route
from comnsense_ros.core.frame_names import is_odometry, is_world
from comnsense_ros.core.model.frames import Cloud, Reading, Transform, sees_around
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.bags.inventory import Inventory, TopicSummary
from comnsense_ros.recordings.bags.sensors import (
    Candidate,
    is_device_pose,
    is_named_as_other_image,
    one_for_each_sensor,
)
from comnsense_ros.recordings.messages.depth_images import DEPTH_ENCODINGS, is_compressed_depth
from comnsense_ros.recordings.messages.events import Decoder, camera_info_rank, sensor_frame_of
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.occupancy_grids import best_map

_SLOWEST_POSE_TOPIC = 2.0
"""A topic below this many hertz, such as AMCL's, is used only if nothing else gives poses."""


@dataclass
class Selection:
    channels: dict[str, Kind] = field(default_factory=dict)
    camera_infos: dict[str, str] = field(default_factory=dict)
    """The CameraInfo topic of each image topic."""
    routes: dict[str, Route] = field(default_factory=dict)
    """The route to the world of each range topic."""
    openers: list[Transform] = field(default_factory=list)
    """These must be known from the start: static transforms, and the first of each correction."""
    notes: list[str] = field(default_factory=list)
    lacks: list[str] = field(default_factory=list)
    """What keeps the bag from being mapped, if anything does."""
    is_trace: bool = False
    """It has no range data, and its one route is that of its poses."""


def select(inventory: Inventory, settings: RecordingSettings) -> Selection:
    """An occupancy map is used if it is the one topic named, or if there is no range data."""
    grids = [topic.name for topic in inventory.of_kind(lambda kind: kind is Kind.MAP)]
    for name in grids:
        if [each.strip("/") for each in settings.range_topics] == [name.strip("/")]:
            return Selection({name: Kind.MAP})
    offered = _range_topics(inventory, settings)
    if not offered and (best := best_map(grids)):
        return Selection({best: Kind.MAP}, notes=[f"no range data; using the last map on {best}"])
    trace = None if offered else _select_poses(inventory, settings)
    return trace or _select_ranges(offered, inventory, settings)


def _select_poses(inventory: Inventory, settings: RecordingSettings) -> Selection | None:
    """Select the poses of a bag with no range data, which give a trace."""
    cloud = Cloud(0.0, "map", np.empty((0, 3), np.float32))
    graph, sources = _best_poses(inventory, settings, [cloud])
    route = _route(graph, cloud)
    moving = {link for link, _ in route.steps if not link.static} if route else set()
    if not (route and moving):
        return None
    giver = next(topic.name for topic in sources if moving & topic.links.keys())
    note = f"no range data; using the poses on {giver} as a trace"
    selection = Selection(routes={giver: route}, notes=[note], is_trace=True)
    poses = {link: pose for topic in sources for link, pose in topic.links.items()}
    _fill_channels(selection, inventory, sources, poses, bool(graph.rivals))
    return selection


def _select_ranges(
    offered: list[TopicSummary], inventory: Inventory, settings: RecordingSettings
) -> Selection:
    selection = Selection()
    faults: dict[str, str] = {}
    candidates, frames = [], {}
    for topic in offered:
        try:
            candidates.append(_try_decoding(topic, inventory, settings, selection))
        except RecordingError as error:
            faults[topic.name] = str(error)
        frames[topic.name] = next(map(sensor_frame_of, topic.messages()), "")

    graph, sources = _best_poses(inventory, settings, [c.reading for c in candidates])
    poses = {link: pose for topic in sources for link, pose in topic.links.items()}
    for candidate in candidates:
        if route := _route(graph, candidate.reading):
            selection.routes[candidate.topic] = route
        else:
            faults[candidate.topic] = _lack(graph, candidate.reading)
    for candidate in [] if selection.routes else candidates:
        route = graph.unposed_route(candidate.reading.frame_id)
        if route and sees_around(candidate.reading):
            selection.routes[candidate.topic] = route
            if graph.has_motion:
                selection.notes.append(f"not using the poses: {faults[candidate.topic]}")
            del faults[candidate.topic]
    usable = [candidate for candidate in candidates if candidate.topic in selection.routes]
    if settings.range_topics:
        chosen: dict[str, list[str]] = {candidate.topic: [] for candidate in usable}
    else:
        chosen = one_for_each_sensor(usable, graph, poses)

    if not offered:
        selection.lacks.append("no range data (depth Image, PointCloud2 or LaserScan)")
    elif not chosen or (faults and settings.range_topics):
        selection.lacks += [f"{name}: {fault}" for name, fault in faults.items()]
        if not candidates and not graph.route(frame := frames[offered[0].name]):
            selection.lacks.append(graph.lack(frame))
    else:
        selection.notes += [f"not using {name}: {fault}" for name, fault in faults.items()]
    for name, others in chosen.items():
        if others:
            selection.notes.append(
                f"using {name}, not {', '.join(others)} of the same sensor; --topics overrides this"
            )
    selection.routes = {name: selection.routes[name] for name in chosen}
    selection.camera_infos = {k: v for k, v in selection.camera_infos.items() if k in chosen}
    _fill_channels(selection, inventory, sources, poses, bool(graph.rivals))
    return selection


def _named(name: str, what: str, among: list[TopicSummary]) -> TopicSummary:
    for topic in among:
        if topic.name.strip("/") == name.strip("/"):
            return topic
    names = ", ".join(topic.name for topic in among) or "none"
    raise RecordingError(f"has no {what} topic {name}; it has {names}")


def _range_topics(inventory: Inventory, settings: RecordingSettings) -> list[TopicSummary]:
    topics = inventory.of_kind(lambda kind: kind.is_range)
    if settings.range_topics:
        return [_named(name, "range", topics) for name in settings.range_topics]
    return [topic for topic in topics if holds_ranges(topic)]


def holds_ranges(topic: TopicSummary) -> bool:
    if topic.kind in (Kind.CLOUD, Kind.SCAN, Kind.ECHOES):
        return True
    if is_named_as_other_image(topic.name):
        return False
    if topic.kind is Kind.DEPTH:
        return any(image.encoding in DEPTH_ENCODINGS for image in topic.messages())
    return any(map(is_compressed_depth, topic.messages()))


def _try_decoding(
    topic: TopicSummary, inventory: Inventory, settings: RecordingSettings, selection: Selection
) -> Candidate:
    assert topic.kind
    decoder = Decoder(settings)
    fault = RecordingError(f"its messages are not valid {topic.kind.type_name}")
    for message in topic.messages():
        try:
            if topic.kind.is_image and not settings.pinhole:
                name, info = _camera_info(topic.name, message, inventory, settings)
                selection.camera_infos[topic.name] = name
                decoder.pair(topic.name, name)
                decoder.decode(Kind.CAMERA_INFO, name, info)
            (reading,) = decoder.decode(topic.kind, topic.name, message)
            assert not isinstance(reading, Transform)
            return Candidate(topic.name, topic.kind, topic.count, reading)
        except RecordingError as error:
            fault = error
    raise fault


def _camera_info(
    topic: str, image: Any, inventory: Inventory, settings: RecordingSettings
) -> tuple[str, Any]:
    topics = inventory.of_kind(lambda kind: kind is Kind.CAMERA_INFO)
    if settings.camera_info_topic:
        topics = [_named(settings.camera_info_topic, "CameraInfo", topics)]
    infos = {each.name: info for each in topics for info in each.messages()}
    ranks = {name: camera_info_rank(topic, image, name, info) for name, info in infos.items()}
    best = max(ranks, key=ranks.__getitem__, default=None)
    if best is None:
        raise RecordingError("no CameraInfo; record it too, or give --intrinsics fx,fy,cx,cy")
    if not (any(ranks[best][:2]) or settings.camera_info_topic):
        raise RecordingError(
            f"no CameraInfo shares its frame or namespace; if {best} describes it, give "
            f"--camera-info-topic {best}, or else --intrinsics fx,fy,cx,cy"
        )
    return best, infos[best]


def _route(graph: FrameGraph, reading: Reading) -> Route | None:
    if isinstance(reading, Cloud) and graph.is_fixed(reading.frame_id):
        viewpoint = graph.viewpoint()
        return None if viewpoint is None else graph.route(viewpoint)
    return graph.route(reading.frame_id)


def _lack(graph: FrameGraph, reading: Reading) -> str:
    lack = graph.lack(reading.frame_id)
    is_camera = not (sees_around(reading) or graph.is_fixed(reading.frame_id))
    if is_camera and not graph.has_motion:
        return f"{lack} (a depth camera needs at least odometry)"
    return lack


def _graph(
    settings: RecordingSettings, sources: list[TopicSummary], readings: list[Reading]
) -> FrameGraph:
    graph = FrameGraph(settings)
    graph.travelling.update(*(topic.travelling for topic in sources))
    for reading in readings:
        graph.meet(reading)
    links = [link for topic in sources for link in topic.links]
    for link in sorted(links, key=lambda link: not link.static):
        graph.add(link)
    return graph


def _best_poses(
    inventory: Inventory, settings: RecordingSettings, readings: list[Reading]
) -> tuple[FrameGraph, list[TopicSummary]]:
    """Prefer TF alone, unless a pose topic serves more sensors or has a map for TF's odometry."""
    tf = inventory.of_kind(lambda kind: kind.is_tf)
    topics = inventory.of_kind(lambda kind: kind.is_pose)
    if settings.pose_topic:
        options = [[*tf, _named(settings.pose_topic, "pose", topics)]]
    else:
        topics = [t for t in topics if is_device_pose(t.name)]
        options = [
            tf,
            *([*tf, topic] for topic in sorted(topics, key=lambda t: (-t.count, t.name))),
        ]

    def merit(sources: list[TopicSummary]) -> tuple[int, ...]:
        graph = _graph(settings, sources, readings)
        routes = [route for reading in readings if (route := _route(graph, reading))]
        moving = any(not link.static for route in routes for link, _ in route.steps)
        brisk = sources is tf or sources[-1].rate >= _SLOWEST_POSE_TOPIC
        mapped = any(not is_odometry(route.world) for route in routes)
        return len(routes), moving, brisk, mapped, graph.viewpoint() is not None

    best = max(options, key=merit)
    return _graph(settings, best, readings), best


def _fill_channels(
    selection: Selection,
    inventory: Inventory,
    sources: list[TopicSummary],
    poses: dict[Link, Transform],
    parents_change: bool,
) -> None:
    used = {link for route in selection.routes.values() for link, _ in route.steps}
    if parents_change and used:
        used |= {link for link in poses if not link.from_topic}
    givers = [topic.name for topic in sources if used & topic.links.keys()]
    for name in (*selection.routes, *selection.camera_infos.values(), *givers):
        if kind := inventory.topics[name].kind:
            selection.channels[name] = kind
    selection.openers = [
        pose
        for link, pose in poses.items()
        if link in used and not link.from_topic
        if link.static or (is_world(link.child) and is_world(link.parent))
    ]
    moving = [name for name in givers if selection.channels[name] is not Kind.TF_STATIC]
    others = [t.name for t in inventory.of_kind(lambda kind: kind.is_pose) if t.name not in givers]
    others = list(filter(is_device_pose, others))
    if moving and others:
        selection.notes.append(
            f"using poses from {', '.join(moving)}, not {', '.join(others)}; "
            "--pose-topic overrides this"
        )
