"""Which doorways the plan shows, and the spaces that each joins."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Segment, as_point, left_of
from comnsense_ros.core.geometry.segments import directions_of, ends_of, lengths_of, near_pairs
from comnsense_ros.core.model.plan import SpaceKind
from comnsense_ros.server.floor.doorways import SINGLE_DOOR, UNDER_LINTEL, Doorway
from comnsense_ros.server.floor.necks import MIN_WIDTH
from comnsense_ros.server.floor.regions import Regions
from comnsense_ros.server.floor.spaces import Outline

REACH = 0.5  # m from a door to the spaces that it joins


@dataclass(frozen=True)
class Passage(Segment):
    spaces: tuple[int, ...]
    """Indices of outlines."""
    closed: bool = False
    lintel: bool = False
    scans: tuple[int, ...] = ()


def passages_of(regions: Regions, outlines: list[Outline], planar: bool) -> Iterator[Passage]:
    index = {outline.label: k for k, outline in enumerate(outlines)}
    boundaries = [outline.polygon.boundary for outline in outlines]
    for doorway, sides in zip(regions.doorways, regions.sides.tolist(), strict=True):
        spaces = tuple(index[side] for side in sides if side in index)
        middle = shapely.Point(doorway.middle)
        on_outline = any(boundaries[k].distance(middle) < REACH for k in spaces)
        if on_outline and _is_door(doorway, len(spaces), planar):
            lintel = doorway.rank == UNDER_LINTEL
            yield Passage(doorway.start, doorway.end, spaces, doorway.closed, lintel, doorway.scans)


def _is_door(doorway: Doorway, spaces: int, planar: bool) -> bool:
    """A gap that nobody took may be glass, or the space between two cupboards."""
    if doorway.walked or doorway.rank == UNDER_LINTEL:
        return True
    return doorway.in_wall and (spaces == 1 or not (planar or doorway.closed))


def count_neighbours(passages: list[Passage]) -> Counter[int]:
    """For each space, how many others its sure doors lead to."""
    sure = [passage.spaces for passage in passages if passage.lintel or not passage.closed]
    pairs = {frozenset(spaces) for spaces in sure if len(spaces) == 2}
    return Counter(k for spaces in (*pairs, *(s for s in sure if len(s) == 1)) for k in spaces)


def is_credible(passage: Passage, kinds: list[SpaceKind]) -> bool:
    """Inside a room, a recess without a lintel is more often a window's than a door's."""
    on_hallway = any(kinds[k] == "hallway" for k in passage.spaces)
    return not passage.closed or passage.lintel or (on_hallway and passage.length <= SINGLE_DOOR)


def walked_passages(
    gaps: Floats, known: list[Passage], polygons: list[shapely.Polygon], max_width: float
) -> Iterator[Passage]:
    """Doors for the walked gaps in outlines that no doorway explains. Spaces lie to their left."""
    widths = lengths_of(gaps)
    fresh = (widths >= MIN_WIDTH) & (widths <= max_width)
    fresh[near_pairs(gaps.mean(axis=1), ends_of(known), 2 * REACH)[0]] = False
    tree, taken = shapely.STRtree(polygons), set()
    for gap in gaps[fresh][np.argsort(widths[fresh], kind="stable")]:
        middle, inward = gap.mean(axis=0), left_of(directions_of(gap))
        across = shapely.LineString([middle + 0.1 * inward, middle - 1.5 * REACH * inward])
        spaces = tuple(sorted(tree.query(across, predicate="intersects").tolist()))
        if len(spaces) == 2 and spaces not in taken:
            taken.add(spaces)
            start, end = gap - 0.05 * inward
            yield Passage(as_point(start), as_point(end), spaces)
