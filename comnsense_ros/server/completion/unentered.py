"""The rooms that nobody entered, chosen from what was glimpsed and what the grammar proposes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.server.completion.glimpsed_rooms import Returns, room_around, well_seen
from comnsense_ros.server.completion.glimpses import Glimpse
from comnsense_ros.server.completion.inferred_rooms import Proposal, cut_back
from comnsense_ros.server.completion.overlaps import without_overlaps
from comnsense_ros.server.completion.rows import DOOR_SETBACK
from comnsense_ros.server.completion.visited_rooms import VisitedRoom

LEFT_OVER = 0.7  # share of a rough outline; if the rooms leave this much of it, it is another room


@dataclass(frozen=True)
class Unentered:
    glimpsed: list[Space]
    proposed: list[Space]
    proposals: list[Proposal]
    """They are cut back to the floor that is left, and include those too doubtful to draw."""


def measured_part(level: Level) -> Level:
    spaces = tuple(space for space in level.spaces if space.status == "measured")
    names = {space.id for space in spaces}
    doors = tuple(
        door
        if names.issuperset(door.connects)
        else replace(door, connects=tuple(name for name in door.connects if name in names))
        for door in level.doors
    )
    return replace(level, spaces=spaces, doors=doors)


def choose_rooms(
    level: Level,
    glimpses: Sequence[Glimpse],
    proposals: Sequence[Proposal],
    free: BaseGeometry,
    least_probability: float,
    names: Iterator[str],
    visited: Sequence[VisitedRoom] = (),
) -> Unentered:
    """What was seen comes before what was guessed. The level's inferred spaces are rough ones."""
    taken = [space.outline for space in level.spaces if space.status == "measured"]
    rough = [space for space in level.spaces if space.status != "measured"]
    glimpsed = well_seen(rough, glimpses, free)
    rough = [space for space in rough if space not in glimpsed]

    def new_room(outline: shapely.Polygon, probability: float) -> Space:
        return Space(next(names), "room", outline, "inferred", round(probability, 3))

    def fitted(outlines: list[shapely.Polygon]) -> list[shapely.Polygon | None]:
        return without_overlaps(outlines, [*taken, *(room.outline for room in glimpsed)])

    for room, outline in zip(visited, fitted([room.outline for room in visited]), strict=True):
        if outline:
            glimpsed.append(replace(new_room(outline, room.probability), seen_by=room.seen_by))
    returns = Returns(level)
    proposed = shapely.STRtree([proposal.outline for proposal in proposals])
    boxes = [
        room_around(glimpse, [proposals[i] for i in sorted(proposed.query(glimpse.spots))], returns)
        for glimpse in glimpses
    ]
    likely = sorted((b for b in boxes if b and b[1] >= least_probability), key=lambda b: -b[1])
    for (_, probability), outline in zip(likely, fitted([b[0] for b in likely]), strict=True):
        glimpsed += [new_room(outline, probability)] if outline else []

    left = cut_back(proposals, [*taken, *(room.outline for room in glimpsed)])
    drawn = [room for room in left if room.probability >= least_probability]
    taken += [room.outline for room in drawn]
    for space, outline in zip(rough, fitted([space.outline for space in rough]), strict=True):
        if outline and outline.area >= LEFT_OVER * space.outline.area:
            glimpsed.append(replace(space, outline=outline))
    drawn.sort(key=lambda room: (room.gap.row.line.start, room.low))
    return Unentered(glimpsed, [new_room(room.outline, room.probability) for room in drawn], left)


def with_rooms(level: Level, rooms: Sequence[Space]) -> Level:
    """A door with nothing known behind it leads to the room that lies there."""
    tree = shapely.STRtree([room.outline for room in rooms])
    doors = list(level.doors)
    for index, door in enumerate(doors):
        if len(door.connects) == 1 and door.length:
            way = shapely.LineString(door.middle + np.outer([-1, 1], door.normal) * DOOR_SETBACK)
            behind = [rooms[i].id for i in sorted(tree.query(way, "intersects"))[:1]]
            doors[index] = replace(door, connects=(*door.connects, *behind))
    return replace(level, spaces=(*level.spaces, *rooms), doors=tuple(doors))
