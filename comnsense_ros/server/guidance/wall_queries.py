"""Queries for weakly seen walls, and for the sides of a space that were not seen at all."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.intervals import true_runs
from comnsense_ros.core.geometry.segments import ends_of, lines_of
from comnsense_ros.core.model.free_floor import is_surveyed
from comnsense_ros.core.model.plan import Level, Space, Wall
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.server.completion.rows import box
from comnsense_ros.server.guidance.queries import Floor, Need

WEAK = 0.5  # confidence
SHORTEST = 1.0  # m of wall that are worth a query
CLOSE = 1.2  # m from a wall, where any depth camera resolves it
MARGIN = 0.25  # m of a query's area on each side of its wall
SAMPLE = 0.25  # m along an outline
WALL_REACH = 0.5  # m from an outline to its wall's centre line
GAIN_A_METRE = 0.03
MOST_GAIN = 0.25  # A wall ranks below a doubtful room.
OPEN_END_GAIN = 0.8  # of a hallway, or of a room whose floor fades out; whole rows may lie beyond

_ADVICE = {
    Verdict.SPARSE: "This wall's points are sparse: go closer and scan it again.",
    Verdict.MISSING: "Parts of this wall returned nothing: scan it from another angle; "
    "if that fails too, it is glass.",
}
_WEAK_ADVICE = "This wall was seen only briefly: face it and scan it again."


def _viewpoint(wall: Wall, floor: Floor) -> tuple[Floats, Space] | None:
    """Where to scan it from, if it bounds a measured space."""
    for side in (1, -1) if wall.thickness else (1,):
        normal = side * wall.normal
        if space := floor.space_at(wall.middle + normal * (wall.thickness / 2 + MARGIN)):
            aside = CLOSE * wall.direction if wall.verdict == Verdict.MISSING else 0.0
            return wall.middle + normal * (wall.thickness / 2 + CLOSE) + aside, space
    return None


def weak_wall_needs(level: Level, floor: Floor) -> Iterator[Need]:
    for wall in level.walls:
        weak = wall.confidence < WEAK or wall.verdict in _ADVICE
        if weak and wall.length >= SHORTEST and (view := _viewpoint(wall, floor)):
            doubt = max(1 - wall.confidence, 0.1)
            reach = wall.thickness / 2 + MARGIN
            yield Need(
                min(GAIN_A_METRE * wall.length * doubt, MOST_GAIN),
                box(wall, 0.0, wall.length, -reach, reach),
                _ADVICE.get(wall.verdict, _WEAK_ADVICE),
                floor.stand_near(*view),
                "scan_wall",
                wall.middle,
            )


def _unseen_stretches(space: Space, walls: shapely.STRtree, floor: Floor) -> Iterator[Floats]:
    """Runs of its outline with nothing that was seen, and no other space, beside them."""
    points = shapely.get_coordinates(space.outline.exterior.segmentize(SAMPLE))[:-1]
    samples = np.asarray(shapely.points(points))
    unseen = np.ones(len(points), dtype=bool)
    unseen[walls.query(samples, predicate="dwithin", distance=WALL_REACH)[0]] = False
    bare = np.flatnonzero(unseen)
    sample, near = floor.tree.query(samples[bare], predicate="dwithin", distance=MARGIN / 2)
    others = np.array([floor.spaces[i] is not space for i in near], dtype=bool)
    unseen[bare[sample[others]]] = False
    shift = -int(unseen.argmin())
    points, unseen = np.roll(points, shift, axis=0), np.roll(unseen, shift)
    for first, last in true_runs(unseen):
        if last - first > 1:
            yield points[first:last]


def unseen_side_needs(level: Level, floor: Floor) -> Iterator[Need]:
    """Furniture that hides a wall would hide it from the next scan too."""
    seen = lines_of(ends_of((*(x for x in level.walls if x.status == "measured"), *level.doors)))
    walls = shapely.STRtree([*seen, *(fixture.outline for fixture in level.fixtures)])
    shapely.prepare(level.seen_floor)
    for space in floor.spaces:
        for points in _unseen_stretches(space, walls, floor) if space.confidence < 1 else ():
            side = shapely.LineString(points)
            length = side.length + 2 * WALL_REACH
            hallway = space.kind == "hallway"
            if hallway or side.length >= SHORTEST:
                is_unseen = ~shapely.dwithin(level.seen_floor, shapely.points(points), CLOSE)
                goes_on = hallway or (is_surveyed(level) and is_unseen.sum() * SAMPLE > 2 * CLOSE)
                yield Need(
                    OPEN_END_GAIN if goes_on else min(GAIN_A_METRE * length, MOST_GAIN),
                    side.simplify(0.05).buffer(MARGIN, cap_style="square", join_style="bevel"),
                    f"No wall was seen along {length:.1f} m: the {space.kind} may go on, "
                    "or this is too far or glass. Go closer, face it and scan it.",
                    floor.stand_near(points[len(points) // 2], space),
                    "explore",
                    points[len(points) // 2],
                )
