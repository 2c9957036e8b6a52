"""What a flawless survey of some of a true plan's spaces would hold. No sensor is simulated."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

import shapely
from shapely.geometry.polygon import orient

from comnsense_ros.core.model.plan import Level, Space, Wall
from comnsense_ros.core.model.report import WALL_HEIGHT
from comnsense_ros.evaluation.scoring.matching import overlap
from comnsense_ros.evaluation.scoring.spaces import SAME_ROOM


def surveyed_part(
    truth: Level, entered: Collection[str], unnoticed_doors: Collection[str] = ()
) -> Level:
    """It keeps the entered spaces with their faces and doors, and shuts doors into the others."""
    spaces = tuple(space for space in truth.spaces if space.id in entered)
    doors = []
    for door in truth.doors:
        known = tuple(name for name in door.connects if name in entered)
        if len(known) > 1 or (known and door.id not in unnoticed_doors):
            doors.append(replace(door, connects=known, closed=len(known) == 1))
    walls = tuple(
        Wall(
            (start[0], start[1]), (end[0], end[1]), f"{space.id}_wall_{number}", height=WALL_HEIGHT
        )
        for space in spaces
        for number, (start, end) in enumerate(pairwise(orient(space.outline).exterior.coords))
        if start != end
    )
    return Level(truth.index, truth.elevation, spaces, walls, tuple(doors))


def matches(found: Sequence[Space], true: Sequence[Space]) -> dict[str, str]:
    """It maps a found space's id to that of the true one that it is."""
    tree = shapely.STRtree([space.outline for space in true])
    pairs = {}
    for space in found:
        for i in tree.query(space.outline).tolist():
            if overlap(space.outline, true[i].outline) >= SAME_ROOM:
                pairs[space.id] = true[i].id
    return pairs
