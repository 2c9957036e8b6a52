"""The places where a plan and its evidence disagree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Bools, Floats, left_of
from comnsense_ros.core.geometry.polygons import closed, polygons_in
from comnsense_ros.core.geometry.raster import Grid
from comnsense_ros.core.geometry.segments import directions_of, ends_of, lines_of, points_along
from comnsense_ros.core.geometry.strips import part_of
from comnsense_ros.core.geometry.tiles import clipped
from comnsense_ros.core.model.evidence import CELL
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.review import Change, Check, Correction
from comnsense_ros.server.corrections.features import counterparts

_BLUR = 0.15  # m by which the outlines of floor and paths may be off
_STRIDE = 0.8  # m; narrower floor is no place to stand, and shorter walls are no barrier
_LEAST_FLOOR = 3.0  # m²
_MARK = 0.3  # m around a line
_SAME_PLACE = 0.5  # the overlap at which a check is the one that was dismissed


def checks_of(
    level: Level,
    scans: Sequence[PlacedScan] = (),
    changes: Sequence[Change] = (),
    corrections: Sequence[Correction] = (),
) -> tuple[Check, ...]:
    """Check a level against its scans. What a person drew, confirmed or dismissed is left out."""
    found = list(_walked_through(level, scans, changes))
    if level.seen_floor:
        named = {check.feature for check in found}
        vouched = shapely.union_all(_places(corrections, "confirm", "room"))
        # Cells say quickly where to look, and outlines then decide.
        floors, outlines = shapely.get_parts(level.seen_floor), [s.outline for s in level.spaces]
        grid = Grid.around([*floors, *outlines], CELL)
        seen, planned = grid.fill(list(floors)), grid.fill(outlines)
        found += (one for one in _seen_through(level, grid, seen) if one.feature not in named)
        if len(_roomy_cells(grid, seen & ~planned)):
            found += _floor_left_out(level)
        unseen = planned & ~seen & ~grid.fill([one.outline for one in level.fixtures])
        found += (*_floor_unseen(level, _roomy_cells(grid, unseen), vouched), *_barriers(level))
    areas = [check.area for check in found]
    dismissed = counterparts(_places(corrections, "dismiss"), areas, _SAME_PLACE)
    return tuple(check for k, check in enumerate(found) if k not in dismissed)


def _places(corrections: Sequence[Correction], *actions: str) -> list[BaseGeometry]:
    own = (one for one in corrections if one.action in actions and not one.problem)
    return [one.place for one in own if isinstance(one.place, Polygon)]


def _walked_through(
    level: Level, scans: Sequence[PlacedScan], changes: Sequence[Change]
) -> Iterator[Check]:
    scans = [scan for scan in scans if len(scan.report.trace) > 1]
    paths = shapely.STRtree([LineString(scan.pose.apply(scan.report.trace)) for scan in scans])
    touched = shapely.STRtree(lines_of(ends_of(level.walls))).query(paths.geometries, "intersects")
    for wall in (level.walls[k] for k in np.unique(touched[1])):
        if wall.status != "measured" or wall.edited or wall.length < 4 * _BLUR:
            continue
        line = LineString(part_of(wall, (2 * _BLUR - 0.01, wall.length - 2 * _BLUR + 0.01)).ends)
        built = max((c.before for c in changes if c.shape.dwithin(line, _MARK)), default=0.0)
        crossing = paths.query(line, predicate="intersects")
        if any((scans[k].report.captured or 0.0) >= built for k in crossing):
            yield Check(
                level.index, line.buffer(_MARK), "someone walked through this wall", wall.id
            )


def _floor_around(level: Level, shape: BaseGeometry) -> BaseGeometry:
    """The seen floor near a shape, so that an overlay's cost does not grow with the storey."""
    return clipped(level.seen_floor, shape.bounds, 1.0).buffer(0)


def _seen_through(level: Level, grid: Grid, seen: Bools) -> Iterator[Check]:
    walls = [wall for wall in level.walls if not wall.edited and wall.length > _STRIDE]
    points, owners = points_along(ends_of(walls), _STRIDE / 4)
    aside = _BLUR / 2 * left_of(directions_of(ends_of(walls)))[owners]
    is_clear = seen[grid.cells(np.stack([points - aside, points, points + aside]))].all(axis=0)
    for k in np.flatnonzero(np.bincount(owners[is_clear]) > 1):
        line = LineString(walls[k].ends)
        if (inside := line & _floor_around(level, line).buffer(-_BLUR)).length > _STRIDE:
            reason = "this wall stands on floor that was seen clear"
            yield Check(level.index, inside.convex_hull.buffer(_MARK), reason, walls[k].id)


def _roomy_cells(grid: Grid, floor: Bools) -> Floats:
    """The centres of some cells in each piece that `_roomy` would find."""
    return grid.centres(*np.nonzero(floor & ~grid.grown(~floor, _STRIDE - 2 * grid.cell)))


def _roomy(floor: BaseGeometry) -> list[Polygon]:
    # A difference may hold lines too, and GEOS cannot intersect such a mixture with nothing.
    floor = shapely.MultiPolygon(polygons_in(floor))
    return polygons_in(closed(floor.simplify(0.05), -2 * _STRIDE) & floor, _LEAST_FLOOR)


def _floor_left_out(level: Level) -> Iterator[Check]:
    spaces = shapely.union_all([space.outline for space in level.spaces])
    for area in _roomy(level.seen_floor - spaces):
        yield Check(level.index, area, "floor was seen here, but it is in no space")


def _floor_unseen(level: Level, suspects: Floats, vouched: BaseGeometry) -> Iterator[Check]:
    fixtures = shapely.STRtree([one.outline for one in level.fixtures])
    spaces = [space for space in level.spaces if space.status == "measured"]
    points = shapely.STRtree(np.asarray(shapely.points(suspects)))
    outlines = np.array([space.outline for space in spaces], object)
    for space in (spaces[k] for k in np.unique(points.query(outlines, "intersects")[0])):
        near = fixtures.geometries[fixtures.query(space.outline)]
        taken = shapely.union_all([*near, _floor_around(level, space.outline), vouched])
        for area in _roomy(space.outline - taken):
            yield Check(level.index, area, "this part of the space was never seen", space.id)


def _barriers(level: Level) -> Iterator[Check]:
    obstacles = [one.outline for one in level.fixtures if one.kind == "obstacle"]
    tree = shapely.STRtree(obstacles)
    floors = shapely.buffer(np.array([space.outline for space in level.spaces], object), -_BLUR)
    pairs = tree.query(shapely.boundary(floors), "dwithin", _BLUR)
    rests = floors[pairs[0]] - shapely.buffer(tree.geometries[pairs[1]], _BLUR, quad_segs=4)
    for (own, k), rest in zip(pairs.T, rests, strict=True):
        if shapely.get_num_geometries(rest) > 1 and (
            len(polygons_in(rest, _LEAST_FLOOR)) > len(polygons_in(floors[own], _LEAST_FLOOR))
        ):
            reason = "this obstacle cuts the space in two, so it may be a wall"
            yield Check(level.index, obstacles[k], reason, level.spaces[own].id)
