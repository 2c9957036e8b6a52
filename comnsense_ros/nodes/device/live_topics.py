"""Which topics of a live graph feed a device."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.bags.sensors import choose_live_topics, is_device_pose
from comnsense_ros.recordings.messages.kinds import Kind, kind_of
from comnsense_ros.recordings.messages.occupancy_grids import best_map

RANGE_INPUTS = ("depth/image", "points", "scan")
INPUTS = (*RANGE_INPUTS, "depth/camera_info", "tf", "tf_static", "pose", "odom", "map")
"""These names, in a device's namespace, can be remapped to topics anywhere."""


def choose_topics(
    types: Mapping[str, str],
    sensors: str,
    remapped: Mapping[str, str],
    settings: RecordingSettings,
    resolve: Callable[[str], str],
) -> dict[str, Kind]:
    """It takes what settings or remappings name, and otherwise the best under `sensors`.

    `types` holds the topics that have publishers, and `remapped` the INPUTS that lead elsewhere.
    """
    kinds = {topic: kind for topic, name in types.items() if (kind := kind_of(topic, name))}
    prefix = sensors.rstrip("/") + "/"
    near = [topic for topic in kinds if topic.startswith(prefix)]

    def named(by_settings: list[str], *inputs: str) -> list[str]:
        given = [resolve(name) for name in by_settings if name]
        return given or [remapped[name] for name in inputs if name in remapped]

    def best_ranges() -> list[str]:
        relative = {"/" + topic.removeprefix(prefix): types[topic] for topic in near}
        return [prefix + name[1:] for name in choose_live_topics(relative)]

    ranges = named(settings.range_topics, *RANGE_INPUTS) or best_ranges()
    if not ranges:
        grids = {topic.removeprefix(prefix): topic for topic in near if kinds[topic] is Kind.MAP}
        best = best_map(grids)
        ranges = named([], "map") or ([grids[best]] if best else [])
    if ranges and all(kinds.get(topic) is Kind.MAP for topic in ranges):
        return {ranges[0]: Kind.MAP}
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
    chosen = {topic: kinds[topic] for topic in (*ranges, *infos, *poses) if topic in kinds}
    for name, kind in ("tf", Kind.TF), ("tf_static", Kind.TF_STATIC):
        own = [topic for topic in near if kinds[topic] is kind]
        for topic in named([], name) or own:
            if topic in kinds and kinds[topic].is_tf:
                chosen[topic] = kind
    return chosen
