"""Which topics of a live graph might feed a device, by their names and types alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.bags.sensors import (
    is_device_pose,
    is_named_as_map,
    is_named_as_other_image,
)
from comnsense_ros.recordings.messages.kinds import Kind, is_livox, kind_of
from comnsense_ros.recordings.messages.occupancy_grids import best_map

RANGE_INPUTS = ("depth/image", "points", "scan")
INPUTS = (*RANGE_INPUTS, "depth/camera_info", "tf", "tf_static", "pose", "odom", "map")
"""These names, in a device's namespace, can be remapped to topics anywhere."""


@dataclass
class Offer:
    kinds: dict[str, Kind] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    """The user asked for these, so they are used whatever they hold."""


def offered_topics(
    types: Mapping[str, str],
    sensors: str,
    remapped: Mapping[str, str],
    settings: RecordingSettings,
    resolve: Callable[[str], str],
) -> Offer:
    """Offer what settings or remappings name, and otherwise what lies under `sensors`.

    `types` holds the topics that have publishers, and `remapped` the INPUTS that lead elsewhere.
    """
    kinds = {
        topic: kind
        for topic, name in types.items()
        if (kind := kind_of(topic, name)) and not is_livox(name)
    }
    prefix = sensors.rstrip("/") + "/"
    near = {topic: topic.removeprefix(prefix) for topic in kinds if topic.startswith(prefix)}
    near = {topic: name for topic, name in near.items() if "/_" not in f"/{name}"}  # not hidden
    offer = Offer()

    def named(by_settings: list[str], *inputs: str) -> list[str]:
        given = [resolve(name) for name in by_settings if name]
        given = given or [remapped[name] for name in inputs if name in remapped]
        offer.named.update(given)
        return given

    ranges = named(settings.range_topics, *RANGE_INPUTS)
    if ranges and all(kinds.get(topic) is Kind.MAP for topic in ranges):
        return Offer({ranges[0]: Kind.MAP}, offer.named)
    maps: list[str] = []
    if not ranges:
        ranges = [topic for topic, name in near.items() if _may_hold_ranges(name, kinds[topic])]
        best = best_map(name for topic, name in near.items() if kinds[topic] is Kind.MAP)
        maps = named([], "map") or ([prefix + best] if best else [])
    # A camera's CameraInfo lies in its image's namespace, wherever that is.
    cameras = {
        topic.removesuffix("/compressedDepth").rpartition("/")[0]
        for topic in ranges
        if topic in kinds and kinds[topic].is_image
    }
    infos = named([settings.camera_info_topic], "depth/camera_info") or [
        topic
        for topic, kind in kinds.items()
        if kind is Kind.CAMERA_INFO and cameras
        if topic in near or topic.rpartition("/")[0] in cameras
    ]
    poses = named([settings.pose_topic], "pose", "odom") or [
        topic for topic in near if kinds[topic].is_pose and is_device_pose(topic)
    ]
    offer.kinds = {t: kinds[t] for t in (*ranges, *maps, *infos, *poses) if t in kinds}
    for name, kind in ("tf", Kind.TF), ("tf_static", Kind.TF_STATIC):
        own = [topic for topic in near if kinds[topic] is kind]
        for topic in named([], name) or own:
            if topic in kinds and kinds[topic].is_tf:
                offer.kinds[topic] = kind
    return offer


def _may_hold_ranges(name: str, kind: Kind) -> bool:
    """Whether to try a topic. Subscribing makes a driver compress, so few transports are."""
    if kind is Kind.COMPRESSED_DEPTH and not name.endswith("/compressedDepth"):
        return False
    if kind.is_image:
        return not is_named_as_other_image(name)
    return kind.is_range and not is_named_as_map(name)
