"""What has been measured behind each reference line, in that line's coordinates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Segment
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.grammar import ReferenceLine
from comnsense_ros.core.model.plan import Door, Level, Space
from comnsense_ros.grammar.lines import line_coordinates, plan_coordinates

PROBE = (0.9, 1.6)  # m behind a line: past niches and thick walls, within the shallowest room
PAST_THE_END = 1.5  # m that a row may reach beyond its line
DEEPEST_ROW = 12.0  # m
DOOR_SETBACK = 0.9  # m
USUAL_PARTITION = 0.12  # m
THICKEST_PARTITION = 0.6  # m
NARROWEST_TENANT = 0.4  # m


@dataclass(frozen=True)
class RowRoom:
    """A measured space, and the stretch of a row that it takes up."""

    space: Space
    low: float
    high: float
    front: float
    back: float
    faces_line: bool
    """It is a room that opens on this line, rather than one that has its side to it."""


@dataclass(frozen=True)
class RowDoorway:
    door: Door
    at: float


@dataclass(frozen=True, eq=False)
class Row:
    line: ReferenceLine
    tenants: tuple[RowRoom, ...]
    """In order along the line."""
    doorways: tuple[RowDoorway, ...]
    """The doors of the hallway's wall."""
    walls: Floats
    """(n, 2, 2): the measured walls in and around the row."""
    glimpses: Floats
    """Those of the walls that bound no measured space, as seen through doors."""
    planar: bool
    """Only 2D lasers saw its level."""

    @cached_property
    def rooms(self) -> list[RowRoom]:
        return [tenant for tenant in self.tenants if tenant.faces_line]

    @cached_property
    def partition(self) -> float:
        """The usual thickness of the walls between its rooms."""
        gaps = (b.low - a.high for a, b in pairwise(self.rooms))
        return median([gap for gap in gaps if 0 <= gap <= THICKEST_PARTITION] or [USUAL_PARTITION])

    @cached_property
    def room_extents(self) -> Floats:
        """(n, 4): each room's low, high, front and back."""
        return np.array([(r.low, r.high, r.front, r.back) for r in self.rooms]).reshape(-1, 4)

    @cached_property
    def depth_witnesses(self) -> Floats:
        """`room_extents`, and the same for each back wall that was glimpsed."""
        (high, low), behind = self.glimpses[..., 0].T, self.glimpses[..., 1]
        facing = (np.ptp(behind, axis=1) < 0.2 * (high - low)) & (behind.min(axis=1) > PROBE[1])
        glimpsed = np.column_stack([low, high, np.zeros(len(low)), behind.mean(axis=1)])
        return np.concatenate([self.room_extents, glimpsed[facing]])

    @cached_property
    def door_places(self) -> Floats:
        return np.array([doorway.at for doorway in self.doorways])

    @cached_property
    def door_width(self) -> float:
        return median([doorway.door.length for doorway in self.doorways] or [0.0])

    def runs(self) -> list[list[float]]:
        """The widths, from wall centre to wall centre, of the rooms that stand wall to wall."""
        runs: list[list[float]] = []
        reached, partition = -np.inf, self.partition
        for room in self.rooms:
            if room.low - reached > THICKEST_PARTITION:
                runs.append([])
            runs[-1].append(room.high - room.low + partition)
            reached = room.high
        return runs


def box(line: Segment, low: float, high: float, front: float, back: float) -> shapely.Polygon:
    corners = [(low, front), (high, front), (high, back), (low, back)]
    return shapely.Polygon(plan_coordinates(corners, line))


def tree_of(ends: Floats) -> shapely.STRtree:
    return shapely.STRtree(np.asarray(shapely.linestrings(ends), dtype=object))


def _doorways(line: ReferenceLine, doors: Sequence[Door], hallways: set[str]) -> list[RowDoorway]:
    found = []
    for door, (start, end) in zip(doors, line_coordinates(ends_of(doors), line), strict=True):
        lengthwise = abs(end[0] - start[0]) > 2 * abs(end[1] - start[1])
        at = float(start[0] + end[0]) / 2
        if lengthwise and 0 <= at <= line.length and hallways.intersection(door.connects):
            found.append(RowDoorway(door, at))
    return sorted(found, key=lambda doorway: doorway.at)


def _tenants(line: ReferenceLine, spaces: Sequence[Space], facing: set[str]) -> list[RowRoom]:
    tenants = []
    for space in spaces:
        outline = shapely.transform(space.outline, lambda points: line_coordinates(points, line))
        low, front, high, back = outline.bounds
        probed = shapely.make_valid(outline) & shapely.box(low - 1, PROBE[0], high + 1, PROBE[1])
        parts = [part for part in shapely.get_parts(probed) if part.area]
        for low, _, high, _ in (part.bounds for part in parts):
            if high - low >= NARROWEST_TENANT:
                alongside = low < line.length - NARROWEST_TENANT and high > NARROWEST_TENANT
                faces = space.kind == "room" and space.id in facing and alongside
                tenants.append(RowRoom(space, low, high, max(front, 0.0), back, faces))
    return sorted(tenants, key=lambda tenant: tenant.low)


def survey_rows(level: Level, lines: Sequence[ReferenceLine]) -> list[Row]:
    spaces = [space for space in level.spaces if space.status == "measured"]
    hallways = {space.id for space in level.hallways}
    wall_ends = ends_of([wall for wall in level.walls if wall.status == "measured"])
    planar = bool(level.walls) and not any(wall.height for wall in level.walls)
    space_tree = shapely.STRtree([space.outline for space in spaces])
    door_tree = tree_of(ends_of(level.doors))
    wall_tree = tree_of(wall_ends)

    lone = np.ones(len(wall_ends), dtype=bool)
    middles = np.asarray(shapely.points(wall_ends.mean(axis=1)), dtype=object)
    lone[space_tree.query(middles, predicate="dwithin", distance=THICKEST_PARTITION)[0]] = False

    def within(tree: shapely.STRtree, line: Segment, front: float, back: float) -> list[int]:
        strip = box(line, -PAST_THE_END, line.length + PAST_THE_END, front, back)
        return sorted(tree.query(strip, predicate="intersects").tolist())

    doorways = []
    for line in lines:
        near = within(door_tree, line, -DOOR_SETBACK, DOOR_SETBACK)
        doorways.append(_doorways(line, [level.doors[i] for i in near], hallways))
    opening = [{name for doorway in row for name in doorway.door.connects} for row in doorways]
    # A room with no known door to a hallway is taken to face the longest line beside it.
    unclaimed = {space.id for space in spaces}.difference(*opening)
    rows: dict[int, Row] = {}
    for i in sorted(range(len(lines)), key=lambda i: -lines[i].length):
        line = lines[i]
        beside = [spaces[j] for j in within(space_tree, line, *PROBE)]
        adopted = {space.id for space in beside if space.id in unclaimed}
        unclaimed -= adopted
        tenants = _tenants(line, beside, opening[i] | adopted)
        near = within(wall_tree, line, -DOOR_SETBACK, DEEPEST_ROW)
        walls = line_coordinates(wall_ends[near], line)
        rows[i] = Row(line, tuple(tenants), tuple(doorways[i]), walls, walls[lone[near]], planar)
    return [rows[i] for i in range(len(lines))]
