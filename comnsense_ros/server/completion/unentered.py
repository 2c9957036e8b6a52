"""The rooms that nobody entered, chosen from what was glimpsed and what the grammar proposes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.server.completion.inferred_rooms import Proposal, cut_back
from comnsense_ros.server.completion.overlaps import without_overlaps
from comnsense_ros.server.completion.rows import DOOR_SETBACK
from comnsense_ros.server.completion.visited_rooms import VisitedRoom

MOST = 0.7  # of a glimpsed room
WELL_SEEN = 0.9  # the probability of a room with four fifths of its outline seen


@dataclass(frozen=True)
class Unentered:
    glimpsed: list[Space]
    proposed: list[Space]
    proposals: list[Proposal]
    """Cut back to the floor that is left. Those too doubtful to draw are included."""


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
    proposals: Sequence[Proposal],
    least_probability: float,
    names: Iterator[str],
    visited: Sequence[VisitedRoom] = (),
) -> Unentered:
    """Choose the inferred rooms. A glimpsed one gives way to a room that takes most of it in.

    That room was walked, or is the grammar's, whose row knows the sides that nobody saw.
    """

    def new_room(outline: shapely.Polygon, probability: float) -> Space:
        return Space(next(names), "room", outline, "inferred", round(probability, 3))

    likely = (one.outline for one in proposals if one.probability >= least_probability)
    guesses = shapely.STRtree([*(room.outline for room in visited), *likely])

    def stays(space: Space) -> bool:
        near = guesses.geometries[guesses.query(space.outline)]
        shared = shapely.area(shapely.intersection(near, space.outline))
        return space.confidence >= WELL_SEEN or shared.max(initial=0) < MOST * space.outline.area

    taken = [space.outline for space in level.spaces if space.status == "measured"]
    glimpsed = [space for space in level.spaces if space.status != "measured" and stays(space)]
    taken += [space.outline for space in glimpsed]
    fitted = without_overlaps([room.outline for room in visited], taken)
    for room, outline in zip(visited, fitted, strict=True):
        if outline:
            glimpsed.append(replace(new_room(outline, room.probability), seen_by=room.seen_by))
            taken.append(outline)
    left = cut_back(proposals, taken)
    drawn = [room for room in left if room.probability >= least_probability]
    drawn.sort(key=lambda room: (room.gap.row.line.start, room.low))
    return Unentered(glimpsed, [new_room(room.outline, room.probability) for room in drawn], left)


def with_rooms(level: Level, rooms: Sequence[Space]) -> Level:
    """Add the rooms, and connect each to the doors that had nothing behind them."""
    tree = shapely.STRtree([room.outline for room in rooms])
    doors = list(level.doors)
    for index, door in enumerate(doors):
        if len(door.connects) == 1 and door.length:
            way = shapely.LineString(door.middle + np.outer([-1, 1], door.normal) * DOOR_SETBACK)
            behind = [rooms[i].id for i in sorted(tree.query(way, "intersects"))[:1]]
            doors[index] = replace(door, connects=(*door.connects, *behind))
    return replace(level, spaces=(*level.spaces, *rooms), doors=tuple(doors))
