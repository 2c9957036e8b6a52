"""The walls of one visit's plan that another visit saw through."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Segment
from comnsense_ros.core.geometry.segments import (
    PARALLEL,
    directions_of,
    lengths_of,
    points_along,
    relative,
)
from comnsense_ros.core.geometry.strips import part_of, shared_length, shifted
from comnsense_ros.core.model.evidence import CELL, WITNESSES
from comnsense_ros.core.model.floor_graph import Edge
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.model.report import WALL_HEIGHT, PlacedScan
from comnsense_ros.server.changes.visits import (
    CLEARANCE,
    DOORWAY,
    FURNITURE_DEPTH,
    SAME_WALL,
    Lacking,
    Visit,
    testimony,
)

Draw = Callable[[Sequence[PlacedScan]], Plan]

_SHORTEST = 1.8  # m; desks, cupboards and door leaves are shorter
_HIDDEN = 2.4  # m of a wall's end that furniture may hide
_LEAST_CLEAR = 0.8  # m of a wall that must be seen through
_SOME, _MOST = 0.25, 0.6  # of a line


def walls_lacking(own: Visit, others: Sequence[Visit], draw: Draw) -> Iterator[Lacking]:
    """Each wall of `own` that is missing in the first of `others` to have seen its place."""
    if not others or not _is_seen_through(own, others):
        return
    graphs = (level.graph for level in draw(own.scans).levels)
    found: list[Segment] = []
    for run in ([*map(graph.half_edge, run)] for graph in graphs for run in graph.runs):
        for line, other in _lacking_on(run, own, others):
            # Each face of a thick wall may be a run of its own.
            is_new = all(shared_length(line, one, SAME_WALL) < line.length / 2 for one in found)
            if is_new and _is_barrier(line, own) and _stood_free(line, own, other):
                found.append(line)
                yield Lacking("wall", line, own, other, _is_sure(line, own, other, others))


def _is_seen_through(own: Visit, others: Sequence[Visit]) -> bool:
    """Whether enough of its long faces are gone, for a wall to be among them."""
    ends, is_high = own.returns.ends[own.returns.is_long], own.is_high[own.returns.is_long]
    points, face = points_along(ends, CELL)
    said = testimony(others, points, directions_of(ends)[face], is_high[face])
    return bool(said.clear.sum() * CELL >= _LEAST_CLEAR)


def _lacking_on(
    run: Sequence[Edge], own: Visit, others: Sequence[Visit]
) -> Iterator[tuple[Segment, Visit]]:
    """The stretches of a straight run that are gone. Each ends at a corner, or at what stands."""
    stops, direction = np.cumsum([edge.length for edge in run]), run[0].direction
    places = np.arange(CELL / 2, stops[-1], CELL)
    edges = [run[k] for k in np.searchsorted(stops, places).tolist()]
    is_wall = np.array([edge.traits.kind != "opening" for edge in edges], bool)
    if is_wall.sum() * CELL < _SHORTEST:
        return
    middles = np.array([edge.offsets[0] - edge.offsets[1] for edge in edges]) / 2
    points = run[0].start + np.outer(places, direction) + np.outer(middles, run[0].normal)
    point, face = own.walls_at(points, direction)
    seen, high = (np.isin(np.arange(len(places)), x) for x in (point, point[own.is_high[face]]))
    said = testimony(others, points, direction, high)
    from scipy.ndimage import binary_opening, find_objects, label

    stands = binary_opening(said.solid & seen, np.ones(round(_SHORTEST / CELL)))
    is_gone, reach = np.zeros(len(places), bool), round(_HIDDEN / CELL)
    for _, group in groupby(range(len(edges)), lambda k: (edges[k].spaces, stands[k], is_wall[k])):
        part = np.array(list(group))
        clear = part[(said.clear & seen & is_wall)[part]]
        if len(clear) * CELL >= _LEAST_CLEAR:
            is_gone[part[(part >= clear[0] - reach) & (part <= clear[-1] + reach)]] = True
    for (part,) in find_objects(label(is_gone)[0]):
        span = CELL * part.start, CELL * part.stop
        other = others[int(np.bincount(said.source[part][said.clear[part]]).argmax())]
        # In a wall that still stands, a stretch that is struck here and there is glass.
        struck = other.is_struck(points[part], CLEARANCE, high[part])
        if span[1] - span[0] >= _SHORTEST and not (stands.any() and struck.mean() > _SOME):
            line = part_of(Segment(run[0].start, run[-1].end), span)
            yield shifted(line, np.median(middles[part]) * line.normal), other


def _points_on(line: Segment) -> Floats:
    return points_along(line.ends[None], CELL)[0]


def _is_thin(line: Segment, visit: Visit, share: float = _SOME) -> bool:
    """Whether the visit saw both faces of this share of the line."""
    point, face = visit.walls_at(points := _points_on(line), line.direction, CLEARANCE)
    facing = directions_of(visit.returns.ends[face]) @ line.direction
    return all(len(np.unique(point[facing * x > 0])) > share * len(points) for x in (1, -1))


def _is_barrier(line: Segment, visit: Visit) -> bool:
    """Whether the line is a wall: it is tall, or it parts a floor from side to side."""
    point, face = visit.walls_at(points := _points_on(line), line.direction)
    free = visit.free_votes(points)
    if np.mean(free > visit.voices[np.unique(visit.returns.owners[face])].sum()) > 0.5:
        return False  # its own visit saw through it
    if len(np.unique(point[visit.heights[face] >= WALL_HEIGHT])) * CELL >= _SHORTEST:
        return True
    seen = np.isin(np.arange(len(points)), point)
    gaps = np.sum((free > 0) & ~seen) * CELL
    past = line.ends + np.outer([-CLEARANCE, CLEARANCE], line.direction)
    is_closed = visit.free_votes(past) == 0
    # The end of a cupboard is a face across the line too, so a wall that it meets must go on.
    for side in (0.0,) if _is_thin(line, visit) else (2 * SAME_WALL, -2 * SAME_WALL):
        is_closed |= visit.is_solid(line.ends + side * line.normal, line.normal)
    widest = DOORWAY if _is_thin(line, visit, _MOST) else CLEARANCE
    return bool(is_closed.all() and seen.sum() * CELL >= _SHORTEST and gaps <= widest)


def _stood_free(line: Segment, own: Visit, other: Visit) -> bool:
    """Whether the line had floor on both sides, as a row of cupboards has not."""
    points = _points_on(line)

    def is_open_beside(side: int) -> bool:
        step = side * FURNITURE_DEPTH * line.normal
        is_seen = np.mean(other.free_votes(points + step) > 0) > _SOME
        is_backed = other.is_solid(points + step / 2, line.direction, True).mean() >= _MOST
        return bool(is_seen and not is_backed)

    is_clear = (other.free_votes(points) > 0) & ~other.is_solid(points, line.direction, True)
    is_free_standing = _is_thin(line, own) or (is_open_beside(1) and is_open_beside(-1))
    return bool(is_clear.mean() >= 1 - _MOST and is_free_standing)


def _is_sure(line: Segment, own: Visit, other: Visit, others: Sequence[Visit]) -> bool:
    """Whether two scans bear out the newer state, or one that went round or through the wall."""
    point, face = own.walls_at(points := _points_on(line), line.direction)
    if own.first > other.first:
        scans = np.unique(own.returns.owners[face])
        return own.voices[scans].sum() >= WITNESSES or (
            _is_thin(line, own) and _fits(own, scans[0], other, line)
        )
    clearing = {one: np.unique(one.seen_free(points[point])[1]) for one in others}
    if sum(one.voices[scans].sum() for one, scans in clearing.items()) >= WITNESSES:
        return True
    return any(
        shapely.multilinestrings(other.sightings[k].steps).intersects(shapely.LineString(line.ends))
        and _fits(other, k, own, line)
        for k in clearing[other]
    )


def _fits(visit: Visit, scan: int, other: Visit, line: Segment) -> bool:
    """Whether the other visit saw the scan's other walls too, so that it is rightly placed."""
    ends = visit.sightings[scan].long_faces
    offsets = np.abs(relative(line.ends, ends.mean(axis=1))[1])
    ends = ends[(lengths_of(ends) >= _SHORTEST) & (offsets > SAME_WALL)]
    points, faces = points_along(ends, CELL)
    directions = directions_of(ends)[faces]
    agrees = other.is_solid(points, directions)
    parallel = np.abs(directions @ line.direction) > PARALLEL
    return all(len(part) and part.mean() > _MOST for part in (agrees[parallel], agrees[~parallel]))
