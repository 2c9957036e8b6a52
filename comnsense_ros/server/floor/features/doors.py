"""Doors are the narrow, passable stretches of the spaces' boundaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Segment, as_point, left_of
from comnsense_ros.core.geometry.segments import directions_of, ends_of, lengths_of, near_pairs
from comnsense_ros.core.model.plan import SpaceKind
from comnsense_ros.server.floor.evidence.occupancy import Occupancy
from comnsense_ros.server.floor.evidence.openings import SeenOpening
from comnsense_ros.server.floor.features.edges import Edge
from comnsense_ros.server.floor.labelling.spaces import Outline

MIN_WIDTH = 0.5  # m
SINGLE_DOOR = (0.65, 1.3)  # m
REACH = 0.9  # m through a wall, from a door to the spaces that it joins
ON_OUTLINE = 0.4  # m
MIN_JAMB = 0.15  # m
GLIMPSE = 0.7  # m of free floor past a gap, for it to be more than a niche
MIN_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Passage(Segment):
    spaces: tuple[int, ...]
    """Indices of outlines."""
    walked: bool
    closed: bool = False
    lintel: bool = False
    scans: tuple[int, ...] = ()
    unwalkable: bool = False
    """Only a map or a cloud shows it, so no trace could have passed through."""
    confidence: float = 0.0


def find_passages(
    outlines: list[Outline],
    edges: list[Edge],
    openings: list[SeenOpening],
    occupancy: Occupancy,
    max_width: float,
) -> list[Passage]:
    """Where a device reported the opening, it knew the jambs best."""
    tree = shapely.STRtree([outline.polygon for outline in outlines])
    spans = [(edge, span) for edge in edges for span in edge.passages]
    gaps = np.reshape([edge.placed(span) for edge, span in spans], (-1, 2, 2))
    passable = set(near_pairs(ends_of(openings).mean(axis=1), gaps, ON_OUTLINE)[0].tolist())
    found = [
        Passage(one.start, one.end, spaces, one.walked, one.closed, one.lintel, one.scans)
        for index, one in enumerate(openings)
        if one.length <= max_width + 0.1 and (one.wallness or index in passable)
        if (spaces := _spaces_beside(one.ends, tree))
    ]
    # A boundary that is open from corner to corner has no jamb.
    framed = [high - low < lengths_of(edge.ends) - MIN_JAMB for edge, (low, high) in spans]
    found += sorted(
        _from_gaps(gaps[framed], tree, occupancy, max_width), key=lambda gap: gap.length
    )
    ends = ends_of(found)
    later, earlier = near_pairs(ends.mean(axis=1), ends, REACH)
    twice: set[int] = set()
    for a, b in zip(later.tolist(), earlier.tolist(), strict=True):
        if b < a and b not in twice and _is_same(found[a], found[b]):
            twice.add(a)
    return [passage for index, passage in enumerate(found) if index not in twice]


def _is_same(one: Passage, other: Passage) -> bool:
    abreast = abs((one.middle - other.middle) @ other.direction) < max(one.length, other.length) / 2
    return bool(
        abreast and {*one.spaces} & {*other.spaces} and len({*one.spaces, *other.spaces}) < 3
    )


def _spaces_beside(chord: Floats, tree: shapely.STRtree) -> tuple[int, ...]:
    """Give the nearest space on each side, or none if the chord lies on no outline."""
    middle, normal = chord.mean(axis=0), left_of(directions_of(chord))
    depths = np.arange(0.15, REACH, 0.15)
    spots = shapely.points(middle + np.outer(np.stack([depths, -depths]), normal))
    spot, space = tree.query(spots, predicate="intersects")
    sides = [space[spot // len(depths) == side][:1].tolist() for side in (0, 1)]
    spaces = (*sides[0], *sides[1])
    near = shapely.dwithin(
        shapely.boundary(tree.geometries[list(spaces)]), shapely.Point(middle), ON_OUTLINE
    )
    return spaces if near.any() and sides[0] != sides[1] else ()


def _from_gaps(
    gaps: Floats, tree: shapely.STRtree, occupancy: Occupancy, max_width: float
) -> Iterator[Passage]:
    grid = occupancy.grid
    for gap in gaps:
        width, middle, inward = lengths_of(gap), gap.mean(axis=0), left_of(directions_of(gap))
        if not MIN_WIDTH <= width <= max_width or not (spaces := _spaces_beside(gap, tree)):
            continue
        walked = bool(occupancy.walked[grid.cells(np.linspace(gap[0], gap[1], 30))].any())
        beyond = grid.cells(np.linspace(gap[0], gap[1], 9) - GLIMPSE * inward)
        mapped = bool(occupancy.mapped[grid.cells(middle)])
        # A cloud shows the wall at every height, so its tiles report each doorway themselves.
        in_cloud = mapped and occupancy.overseen[grid.cells(middle)]
        if walked or (occupancy.free[beyond].any() and not in_cloud):
            depth = shapely.distance(tree.geometries[list(spaces)], shapely.Point(middle)).max()
            start, end = gap - max(depth / 2, 0.03) * inward
            yield Passage(as_point(start), as_point(end), spaces, walked, unwalkable=mapped)


def confidence_of(passage: Passage, outlines: list[Outline], kinds: list[SpaceKind]) -> float:
    """A gap that nobody took may be glass, or the space between two cupboards."""
    single = SINGLE_DOOR[0] <= passage.length <= SINGLE_DOOR[1]
    on_hallway = any(kinds[k] == "hallway" for k in passage.spaces)
    # Whoever entered both spaces would likely have taken a real door between them.
    shunned = sum(outlines[k].entered for k in passage.spaces) == 2 and not passage.walked
    signs = (
        (passage.walked, 30.0),
        (passage.lintel, 30.0),
        (single, 5.0),
        (on_hallway, 3.0),
        (passage.unwalkable and len(passage.spaces) == 2, 5.0),
        (shunned, 0.4),
        (passage.closed, 0.5),
    )
    odds = 0.25 * float(np.prod([ratio for shown, ratio in signs if shown]))
    return odds / (1 + odds)


def count_neighbours(passages: list[Passage]) -> Counter[int]:
    """Count, for each space, how many others its sure doors lead to."""
    sure = [passage.spaces for passage in passages if passage.lintel or not passage.closed]
    pairs = {frozenset(spaces) for spaces in sure if len(spaces) == 2}
    return Counter(k for spaces in (*pairs, *(s for s in sure if len(s) == 1)) for k in spaces)
