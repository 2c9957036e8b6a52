"""The rule that picks one range topic for each sensor, from a bag or a live graph."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.frame_graph import FrameGraph, Link
from comnsense_ros.core.frame_names import is_body
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import DepthImage, LaserSweep, Reading, Transform
from comnsense_ros.recordings.messages.kinds import Kind

_NOT_DEPTH = frozenset(
    {"ir", "infra", "infrared", "thermal", "amplitude", "confidence", "intensity", "disparity"}
    | {"signal", "reflec", "nearir", "noise", "range", "label", "labels", "segmentation"}
)
_DERIVED = frozenset(
    {"aligned", "registered", "filtered", "downsampled", "throttled", "merged", "map", "obstacles"}
    | {"ground", "voxel", "costmap", "features", "corner", "surf", "keypoints", "frame"}
)
_NOT_THE_DEVICE = frozenset({"goal", "initialpose", "setpoint", "target", "marker", "tag", "dock"})
_KIND_ORDER = (Kind.DEPTH, Kind.COMPRESSED_DEPTH, Kind.CLOUD, Kind.SCAN, Kind.ECHOES)
_SAME_PLACE = 0.1
_NARROW_VIEW = 0.78
_SAME_VIEW = 0.4
_FLAT = 0.05


def _words(topic: str) -> set[str]:
    return set(re.findall("[a-z]+", topic.lower()))


def is_named_as_other_image(topic: str) -> bool:
    """Whether a name suggests infrared, confidence or a lidar image, encoded as depth is."""
    for part in reversed(topic.removesuffix("/compressedDepth").split("/")):
        if _words(part) & {"depth", *_NOT_DEPTH}:
            return "depth" not in _words(part)
    return False


def is_named_as_map(topic: str) -> bool:
    """Whether a name suggests a mapper's or planner's cloud, and not a sensor's."""
    return bool(_words(topic) & {"map", "costmap", "cost"})


def is_device_pose(topic: str) -> bool:
    return not _words(topic) & _NOT_THE_DEVICE


def preference(topic: str, kind: Kind) -> tuple[int, bool, int, str]:
    """Sort the topics of one sensor, best first."""
    is_lesser = bool(_words(topic) & {*_DERIVED, "vertical"})  # a laser on its side shows no plan
    return _KIND_ORDER.index(kind), is_lesser, len(topic), topic


@dataclass(frozen=True, eq=False)
class Candidate:
    topic: str
    kind: Kind
    count: int
    reading: Reading


def one_for_each_sensor(
    candidates: Iterable[Candidate], graph: FrameGraph, poses: Mapping[Link, Transform]
) -> dict[str, list[str]]:
    """Return each chosen topic, with the topics passed over for it."""
    candidates = list(candidates)

    def is_copy(candidate: Candidate) -> bool:
        frame = candidate.reading.frame_id
        return candidate.kind is Kind.CLOUD and (graph.is_fixed(frame) or is_body(frame))

    def is_thin(candidate: Candidate) -> bool:
        return candidate.count * 20 < max(other.count for other in candidates)

    def adds_to_a_laser(copy: Candidate) -> bool:
        return not (is_thin(copy) or is_named_as_map(copy.topic) or _is_flat(copy.reading))

    chosen: dict[Candidate, list[str]] = {}
    for new in sorted(
        candidates, key=lambda c: (is_thin(c), is_copy(c), preference(c.topic, c.kind))
    ):
        twins = (
            old
            for old in chosen
            if (is_copy(new) and not (isinstance(old.reading, LaserSweep) and adds_to_a_laser(new)))
            or _is_same_sensor(old.reading, new.reading, graph, poses)
        )
        if twin := next(twins, None):
            chosen[twin].append(new.topic)
        else:
            chosen[new] = []
    return {candidate.topic: others for candidate, others in chosen.items()}


def _is_flat(reading: Reading) -> bool:
    """Whether a cloud is level and thin, as 2D SLAM systems republish a laser's sweeps."""
    assert not isinstance(reading, DepthImage)
    heights = reading.points[np.isfinite(reading.points).all(axis=1), 2]
    return bool(len(heights) and heights.std() < _FLAT)


def _is_same_sensor(
    first: Reading, second: Reading, graph: FrameGraph, poses: Mapping[Link, Transform]
) -> bool:
    """Whether two topics share a frame, or a place and a view, or cannot be told apart."""
    path = graph.path(second.frame_id, first.frame_id)
    if not path:
        return True
    from scipy.spatial.transform import Rotation

    place, view = np.zeros(3), _view(second)
    for link, inverted in path:
        turn, shift = Rotation.from_quat(poses[link].rotation), np.array(poses[link].translation)
        place = turn.inv().apply(place - shift) if inverted else turn.apply(place) + shift
        view = turn.apply(view, inverse=inverted)
    views = _view(first), view
    narrow = {bool(np.linalg.norm(each) > _NARROW_VIEW) for each in views}
    alike = len(narrow) == 1 and np.linalg.norm(views[0] - views[1]) < _SAME_VIEW
    return bool(np.linalg.norm(place) < _SAME_PLACE and alike)


def _view(reading: Reading) -> Floats:
    """Return the returns' mean direction: near unit length for a camera, short for a lidar."""
    if isinstance(reading, DepthImage):
        rays = reading.rays.reshape(-1, 2)[:: reading.depth.size // 1000 | 1]
        points = np.c_[rays, np.ones(len(rays))]
    else:
        points = reading.points[:: len(reading.points) // 1000 | 1].astype(float)
    points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    directions = points / np.linalg.norm(points, axis=1, keepdims=True)
    view: Floats = directions.sum(axis=0) / max(len(directions), 1)
    return view
