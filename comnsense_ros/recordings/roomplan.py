"""The JSON of Apple's RoomPlan: a CapturedRoom or a CapturedStructure, as one report a storey."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely import LineString, Point, Polygon
from shapely.geometry.base import BaseGeometry
from shapely.geometry.polygon import orient

from comnsense_ros.core import wire
from comnsense_ros.core.errors import RecordingError, ReportError
from comnsense_ros.core.geometry import Floats, Pose2, Segment, as_point, moved
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.report import OBSTACLE_CELL, Face, Opening, OpeningKind, Report
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.settings import EXTRACTOR_VERSION
from comnsense_ros.recordings.recording import content_id, mark, name_of
from comnsense_ros.recordings.reported import Reported

MAX_BYTES = 64 * 2**20
MAX_PARTS = 2_000  # of each kind
_REACH = 60.0  # m from a storey's middle, as far as a report's faces can lie
_HALF_WALL = 0.05  # m; RoomPlan gives a wall no thickness
_SIGMA = 0.02  # m
_SAMPLES_A_METRE = 200
_OVERHEAD = 1.8  # m above the floor, where an object is in nobody's way
_Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_KINDS = ("walls", "doors", "openings", "windows", "objects", "sections")


@dataclass(frozen=True)
class _Part(Segment):
    """A wall, door, opening, window or object, along its own x axis. z is up."""

    low: float
    high: float
    depth: float
    is_shut: bool

    @property
    def line(self) -> LineString:
        return LineString(self.ends)

    def body(self, half_depth: float) -> Polygon:
        return self.line.buffer(half_depth, cap_style="flat")


def is_roomplan(path: Path) -> bool:
    """Whether JSON is RoomPlan's. Its keys come in any order, so the whole file is searched."""
    if path.suffix.lower() != ".json" or path.stat().st_size > MAX_BYTES:
        return False
    text = path.read_bytes()
    return all(
        re.search(rb'"%b"\s*:' % key, text) for key in (b"walls", b"transform", b"dimensions")
    )


def read_roomplan(path: Path) -> Reported:
    text = path.read_bytes()
    id_, name = content_id([text]), name_of(path)
    try:
        document = json.loads(text)
        rooms = [document] if document.get("walls") else document["rooms"]
        items = {kind: [one for room in rooms for one in room.get(kind) or ()] for kind in _KINDS}
        if max(map(len, items.values())) > MAX_PARTS:
            raise RecordingError(f"has over {MAX_PARTS:,} walls or objects; export it in parts")
        curved = sum(bool(wall.get("curve")) for wall in items["walls"])
        items["walls"] = [wall for wall in items["walls"] if not wall.get("curve")]
        reports = []
        for number, story in enumerate(sorted({one.get("story", 0) for one in items["walls"]})):
            own = {k: [one for one in v if one.get("story", 0) == story] for k, v in items.items()}
            reports.append(wire.encode_report(_report(ScanKey(id_, number), name, own)))
    except (
        AttributeError,
        LookupError,
        OverflowError,
        RecursionError,
        TypeError,
        ValueError,
        ReportError,
    ) as error:
        raise RecordingError(
            f"is not RoomPlan's JSON as its JSONEncoder writes it ({error!r:.80}); export it again"
        ) from error
    recording = Reported(path, reports, DeviceStats(name, bytes_up=sum(map(len, reports))))
    recording.marks = [mark(path)]
    counts = ", ".join(f"{len(items[kind])} {kind}" for kind in _KINDS[:-1])
    recording.contents = [f"A RoomPlan capture of {len(reports)} storey(s): {counts}"]
    if curved:
        recording.note(f"{curved} curved wall(s) left out; draw them with `comnsense edit`")
    return recording


def _part(item: Mapping[str, Any]) -> _Part:
    columns = np.array(item["transform"], float).reshape(4, 4)[:, :3] @ _Y_UP.T
    width, height, depth = map(float, item["dimensions"])
    middle, half = columns[3], columns[0] * width / 2
    if not np.abs([*middle, *half, height, depth]).max() < 1e4:
        raise ValueError("a size or position is not a number of metres")
    ends = as_point(middle - half), as_point(middle + half)
    is_shut = item.get("category") == {"door": {"isOpen": False}}
    return _Part(*ends, middle[2] - height / 2, middle[2] + height / 2, depth, is_shut)


def _report(key: ScanKey, name: str, items: Mapping[str, Sequence[Any]]) -> Report:
    parts = {
        kind: [part for part in map(_part, items[kind]) if part.length > _HALF_WALL]
        for kind in _KINDS[:-1]
    }
    ends = np.concatenate([wall.ends for wall in parts["walls"]])
    pose = Pose2(*as_point((ends.min(axis=0) + ends.max(axis=0)) / 2))
    if np.ptp(ends, axis=0).max() > 2 * _REACH:
        raise RecordingError(f"a storey spans over {2 * _REACH:.0f} m; export it in parts")
    parts = {kind: [moved(one, pose.inverse()) for one in own] for kind, own in parts.items()}
    walls, gaps = parts["walls"], parts["doors"] + parts["openings"]
    floor_z = float(np.median([wall.low for wall in walls]))
    inside = [as_point(_Y_UP @ np.array(one["center"], float)) for one in items["sections"]]
    inside = [*map(pose.inverse().place, inside), *(as_point(o.middle) for o in parts["objects"])]
    floor = _floor(walls, gaps, inside)

    faces: list[Face] = []
    openings: list[Opening] = []
    for side in (side for wall in walls for side in _sides(wall, floor)):
        doorways = [hole for hole in gaps if _lies_in(hole, side)]
        solid = side.line - shapely.union_all([hole.body(4 * _HALF_WALL) for hole in doorways])
        low, high = max(side.low - floor_z, 0.0), max(side.high - floor_z, 0.0)
        for line in (one for one in shapely.get_parts(solid) if one.length > _HALF_WALL):
            support = round(line.length * _SAMPLES_A_METRE)
            faces.append(Face(*_along(side, line), low, high, support, _SIGMA))
        for hole in doorways:
            kind = OpeningKind.CLOSED if hole.is_shut else OpeningKind.SEEN_THROUGH
            has_lintel = hole.high < side.high - _HALF_WALL
            head = hole.high - floor_z if has_lintel else None
            openings.append(Opening(*_along(side, hole.line), kind, has_lintel, head=head))
        for hole in (one for one in parts["windows"] if _lies_in(one, side)):
            heights = hole.low - floor_z, hole.high - floor_z
            openings.append(Opening(*_along(side, hole.line), OpeningKind.WINDOW, True, *heights))

    standing = (one for one in parts["objects"] if one.low - floor_z < _OVERHEAD)
    furniture = floor & shapely.union_all([one.body(one.depth / 2) for one in standing])
    thresholds = [hole.body(4 * _HALF_WALL) for hole in gaps if not hole.is_shut]
    free = shapely.union_all([floor, *thresholds])  # rays pass over most furniture
    ceiling = _cells(floor, 1.0)
    height = float(np.median([wall.high for wall in walls])) - floor_z
    return Report(
        key,
        name,
        frame_id="map",
        settings_digest=content_id([f"{key.recording} {EXTRACTOR_VERSION}".encode()])[:7],
        epoch=0,
        pose=pose,
        floor_z=floor_z,
        planar=False,
        faces=tuple(faces),
        openings=tuple(openings),
        free=tuple(_rings(free)),
        trace=np.empty((0, 2)),
        obstacles=_cells(furniture, OBSTACLE_CELL),
        ceiling=np.column_stack([ceiling, np.full(len(ceiling), height)]),
    )


def _floor(
    walls: Sequence[_Part], gaps: Sequence[_Part], inside: Sequence[tuple[float, float]]
) -> BaseGeometry:
    """The parts between the walls that hold something, or that are closed and have a way in.

    RoomPlan's own floor may be a mere box round all the walls.
    """
    hull = shapely.MultiLineString([wall.line for wall in walls]).convex_hull
    solids = shapely.union_all([wall.line.buffer(_HALF_WALL, cap_style="square") for wall in walls])
    pieces = [piece for piece in shapely.get_parts(hull - solids) if piece.area]
    if not pieces:
        raise RecordingError("its walls enclose no floor; scan a whole room")
    rooms = [
        piece
        for piece in pieces
        if any(piece.contains(Point(place)) for place in inside)
        or (
            piece.distance(hull.boundary) > _HALF_WALL / 2
            and any(piece.distance(Point(gap.middle)) < 2 * _HALF_WALL for gap in gaps)
        )
    ]
    return shapely.union_all(rooms or [max(pieces, key=lambda piece: piece.area)])


def _sides(wall: _Part, floor: BaseGeometry) -> Iterator[_Part]:
    """The stretches of a wall that have floor on their left. A wall between rooms gets a body."""
    both = wall, _Part(wall.end, wall.start, wall.low, wall.high, 0.0, False)
    beside = [moved(one, Pose2(*(2 * _HALF_WALL * one.normal))).line & floor for one in both]
    shift = _HALF_WALL if all(lines.length > 4 * _HALF_WALL for lines in beside) else 0.0
    for one, lines in zip(both, beside, strict=True):
        one = moved(one, Pose2(*(shift * one.normal)))
        for line in shapely.get_parts(lines):
            if line.length > 2 * _HALF_WALL:
                yield _Part(*_along(one, line), wall.low, wall.high, 0.0, False)


def _lies_in(hole: _Part, side: _Part) -> bool:
    return (hole.line & side.body(4 * _HALF_WALL)).length > hole.length / 2


def _along(side: Segment, line: BaseGeometry) -> tuple[tuple[float, float], tuple[float, float]]:
    """The ends of a line's projection on a segment, in the segment's direction."""
    distances = (shapely.get_coordinates(line) - side.start) @ side.direction
    first, last = (side.start + at * side.direction for at in (distances.min(), distances.max()))
    return as_point(first), as_point(last)


def _rings(area: BaseGeometry) -> Iterator[Floats]:
    for polygon in shapely.get_parts(area.simplify(0.01)):
        if polygon.area:
            rings = shapely.get_rings(orient(polygon))
            yield from (shapely.get_coordinates(ring)[:-1] for ring in rings)


def _cells(area: BaseGeometry, side: float) -> Floats:
    """The centres of the cells of a grid that lie in an area."""
    if area.is_empty:
        return np.empty((0, 2))
    left, low, right, high = np.floor(np.divide(area.bounds, side))
    cells = np.stack(np.meshgrid(np.arange(left, right + 1), np.arange(low, high + 1)), axis=-1)
    centres: Floats = (cells.reshape(-1, 2) + 0.5) * side
    return centres[shapely.contains_xy(area, *centres.T)]
