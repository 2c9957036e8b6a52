"""Names, sizes and directions, as every format states them."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, Point, Pose2, as_point
from comnsense_ros.core.geometry.polygons import largest
from comnsense_ros.core.geometry.raster import polygon_edges
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, main_direction, ring_edges
from comnsense_ros.core.model.plan import Door, Level, Plan, Space
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.export.text import counted, is_approximate, length_text

RECTANGULAR = 0.9
"""A space that fills this share of its box is described by the box's two sides."""
ASSUMED_WALL_HEIGHT = 2.6
SLAB = 0.2
_TURN_STEP = math.radians(0.02)


def name_of(feature_id: str) -> str:
    """`room_3` is shown as `Room 3`."""
    return feature_id[:1].upper() + feature_id[1:].replace("_", " ")


def title_of(space: Space) -> str:
    return space.name or name_of(space.id)


def mark_of(door: Door) -> str:
    """`door_3` is tagged `D3`."""
    return door.id.replace("door_", "D")


def size_text(space: Space) -> str:
    """A space that is no rectangle has the size of the box around it."""
    extent = extent_of(space.outline)
    sides = (length_text(side, is_approximate(space)) for side in (extent.width, extent.length))
    return ("" if extent.rectangular else "max ") + " \u00d7 ".join(sides)


def status_text(space: Space) -> str:
    return f"inferred, {space.confidence:.0%}" if space.status == "inferred" else "measured"


def corners_of(level: Level) -> Floats:
    """(n, 2): the corners of all that is built on the level."""
    ends = ends_of((*level.walls, *level.doors))
    outlines = shapely.get_coordinates([space.outline for space in level.spaces])
    return np.concatenate([ends.reshape(-1, 2), outlines])


def upright_turn(plan: Plan) -> Pose2:
    """Turns the plan so that its main walls lie along the axes, and its long side along x."""
    walls = ends_of(wall for level in plan.levels for wall in level.walls)
    outlines = [space.outline for level in plan.levels for space in level.spaces]
    edges = np.concatenate([walls, polygon_edges(outlines)])
    turn = Pose2(yaw=-main_direction(edges, lengths_of(edges)))
    if len(edges):
        width, height = np.ptp(turn.apply(edges[:, 0]), axis=0)
        if height > 1.2 * width:
            return Pose2(yaw=turn.yaw - math.copysign(math.pi / 2, turn.yaw))
    return turn


def steady_turn(plan: Plan) -> Pose2:
    """`upright_turn` rounded, so that a small correction does not turn every storey's drawing."""
    return Pose2(yaw=round(upright_turn(plan).yaw / _TURN_STEP) * _TURN_STEP)


@dataclass(frozen=True)
class Extent:
    """A rectangular space's size between its main faces, or else the box around it."""

    frame: Pose2
    """At the box's centre, with x along the longer side."""
    length: float
    width: float
    rectangular: bool
    outline: Polygon

    @cached_property
    def middle(self) -> Point:
        """A point well inside the space, whatever its shape."""
        outline, centre = self.outline, (self.frame.x, self.frame.y)
        plain = self.rectangular and not outline.interiors and shapely.contains_xy(outline, *centre)
        return centre if plain else roomiest_point(outline)


@lru_cache(maxsize=16_384)
def extent_of(outline: Polygon) -> Extent:
    corners = shapely.get_coordinates(outline.exterior)
    edges = ring_edges(corners[:-1])
    axes = Pose2(yaw=main_direction(edges, lengths_of(edges)))
    square = axes.inverse().apply(corners if outline.exterior.is_ccw else corners[::-1])
    low, high = square.min(axis=0), square.max(axis=0)
    rectangular = bool(outline.area >= RECTANGULAR * np.prod(high - low))
    if rectangular:
        low, high = (np.array([_main_face(square, a, side) for a in (0, 1)]) for side in (-1, 1))
    along, across = as_point(high - low)
    centre = as_point(axes.apply((low + high) / 2))
    frame = Pose2(*centre, axes.yaw + (math.pi / 2 if across > along else 0))
    return Extent(frame, max(along, across), min(along, across), rectangular, outline)


def _main_face(ring: Floats, axis: int, side: int) -> float:
    """Where most of one side of an anticlockwise ring lies, so that a niche does not count."""
    facing = np.diff(ring[:, 1 - axis]) * (-side if axis else side)
    places = (ring[:-1, axis] + ring[1:, axis]) / 2
    order = np.argsort(places)
    # A part-wall in the middle of a hallway is not its end.
    is_outer = (places * side).max() - places * side < np.ptp(places) / 4
    lengths = np.cumsum((facing.clip(min=0) * is_outer)[order])
    return float(places[order][np.searchsorted(lengths, lengths[-1] / 2)])


def roomiest_point(area: BaseGeometry) -> Point:
    """Of the points that are about as far from the edge as any, the most central."""
    area = largest(area)
    corner, first, _, second = shapely.get_coordinates(area.minimum_rotated_rectangle)[:4]
    shares = np.mgrid[1:20, 1:20].reshape(2, -1).T / 20
    trials = corner + shares @ np.array([first - corner, second - corner])
    inside = trials[shapely.contains_xy(area, *trials.T)]
    inside = np.concatenate([inside, area.representative_point().coords])
    clearance = shapely.distance(shapely.points(inside), area.boundary)
    roomy = inside[clearance >= 0.85 * clearance.max()]
    return as_point(roomy[np.argmin(np.hypot(*(roomy - area.centroid.coords[0]).T))])


def wall_height(plan: Plan, level: Level) -> float:
    """How high to extrude a level: to its highest ceiling, or as high as its walls were seen.

    It stays below the next floor.
    """
    seen = [wall.height for wall in level.walls if wall.height > 0]
    height = float(np.quantile(seen, 0.75)) if seen else 0.0
    # Walls seen to less than a door's height were only looked at low down.
    height = height if height >= 2.2 else ASSUMED_WALL_HEIGHT
    height = max(filter(None, (space.ceiling_height for space in level.spaces)), default=height)
    rises = (other.elevation - level.elevation for other in plan.levels)
    return min([height, *(rise - SLAB for rise in rises if rise >= 2.2 + SLAB)])


def doors_by_space(level: Level) -> defaultdict[str, list[Door]]:
    doors = defaultdict(list)
    for door in level.doors:
        for name in door.connects:
            doors[name].append(door)
    return doors


def witnesses_text(seen_by: Sequence[ScanKey], names: Mapping[str, str]) -> str:
    scans = Counter(names.get(key.recording, key.recording) for key in seen_by)
    return ", ".join(f"{name} ({counted(count, 'scan')})" for name, count in scans.most_common())
