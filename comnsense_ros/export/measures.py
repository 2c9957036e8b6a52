"""Names, sizes and directions, as every format states them."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Point, Pose2, as_point
from comnsense_ros.core.plan import Door, Level, Plan, Space
from comnsense_ros.core.trace import ScanKey
from comnsense_ros.export.text import counted

RECTANGULAR = 0.9
"""A space that fills this share of its box is described by the box's two sides."""
ASSUMED_WALL_HEIGHT = 2.6
SLAB = 0.2


def name_of(feature_id: str) -> str:
    """`room_3` is shown as `Room 3`."""
    return feature_id[:1].upper() + feature_id[1:].replace("_", " ")


def status_text(space: Space) -> str:
    return f"inferred, {space.confidence:.0%}" if space.status == "inferred" else "measured"


def corners_of(level: Level) -> Floats:
    """(n, 2): the corners of all that is built on the level."""
    ends = np.array([(line.start, line.end) for line in (*level.walls, *level.doors)])
    outlines = shapely.get_coordinates([space.outline for space in level.spaces])
    return np.concatenate([ends.reshape(-1, 2), outlines])


def main_direction(edges: Floats) -> float:
    """The angle, within 45 degrees of x, that most length of the (n, 2) edges is square to."""
    if not len(edges):
        return 0.0
    lengths = np.hypot(*edges.T)
    phases = np.exp(4j * np.arctan2(edges[:, 1], edges[:, 0]))
    # The mean alone would land between two wings, so take it around the commonest direction.
    trials = np.exp(1j * np.radians(np.arange(0, 360, 8)))
    near = (trials.conj()[:, None] * phases).real > math.cos(math.radians(10))
    return float(np.angle((lengths * phases)[near[np.argmax(near @ lengths)]].sum())) / 4


def upright_turn(plan: Plan) -> Pose2:
    """Turns the plan so that its main walls lie along the axes, and its long side along x."""
    edges = [np.empty((0, 2))]
    for level in plan.levels:
        edges += [np.diff(wall.ends, axis=0) for wall in level.walls]
        edges += [np.diff(space.outline.exterior.coords, axis=0) for space in level.spaces]
    turn = Pose2(yaw=-main_direction(np.concatenate(edges)))
    corners = np.concatenate([np.empty((0, 2)), *map(corners_of, plan.levels)])
    if len(corners):
        width, height = np.ptp(turn.apply(corners), axis=0)
        if height > 1.2 * width:
            return Pose2(yaw=turn.yaw - math.copysign(math.pi / 2, turn.yaw))
    return turn


@dataclass(frozen=True)
class Extent:
    """The box around a space, square to its own walls."""

    length: float
    width: float
    """The shorter side."""
    angle: float
    """Of the longer side."""
    rectangular: bool
    middle: Point
    """A point well inside the space, whatever its shape."""


def extent_of(outline: Polygon) -> Extent:
    corners = shapely.get_coordinates(outline.exterior)
    axes = Pose2(yaw=main_direction(np.diff(corners, axis=0)))
    square = axes.inverse().apply(corners)
    low, high = square.min(axis=0), square.max(axis=0)
    along, across = as_point(high - low)
    rectangular = outline.area >= RECTANGULAR * along * across
    middle = axes.apply((low + high) / 2)
    if outline.interiors or not rectangular or not shapely.contains_xy(outline, *middle):
        shares = np.mgrid[1:24, 1:24].reshape(2, -1).T / 24
        middle = _roomiest(outline, axes.apply(low + shares * (high - low)))
    angle = axes.yaw + (math.pi / 2 if across > along else 0)
    return Extent(max(along, across), min(along, across), angle, rectangular, as_point(middle))


def _roomiest(outline: Polygon, trials: Floats) -> Floats:
    inside = trials[shapely.contains_xy(outline, *trials.T)]
    inside = np.concatenate([inside, outline.representative_point().coords])
    clearance = shapely.distance(shapely.points(inside), outline.boundary)
    roomy = inside[clearance >= 0.85 * clearance.max()]
    best: Floats = roomy[np.argmin(np.hypot(*(roomy - outline.centroid.coords[0]).T))]
    return best


def wall_height(plan: Plan, level: Level) -> float:
    """How high to extrude a level: as high as its walls were seen, but below the next floor."""
    seen = [wall.height for wall in level.walls if wall.height > 0]
    height = float(np.quantile(seen, 0.75)) if seen else 0.0
    # Walls seen to less than a door's height were only looked at low down.
    height = height if height >= 2.2 else ASSUMED_WALL_HEIGHT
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
