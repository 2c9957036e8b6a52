"""Sensing queries for floor that was only glimpsed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.server.completion.glimpses import SPACING, Glimpse, without_door
from comnsense_ros.server.guidance.queries import (
    BEFORE_A_DOOR,
    DOORLESS_GAIN,
    GAIN_A_SQUARE_METRE,
    UNKNOWN_DOOR_GAIN,
    Floor,
    Need,
)

GLIMPSED_GAIN = 0.5  # of a room: it is there, but its sides may not be
SMALLEST_ASKED = 1.0  # m2


def glimpsed_room_needs(rooms: Sequence[Space], level: Level, floor: Floor) -> Iterator[Need]:
    doors = {name: door for door in level.doors for name in door.connects}
    for room in rooms:
        door = doors.get(room.id)
        middle = np.array(room.outline.centroid.coords[0])
        yield Need(
            max(GLIMPSED_GAIN, 1 - room.confidence) + GAIN_A_SQUARE_METRE * room.outline.area,
            room.outline,
            f"Inferred room ({room.confidence:.0%} probable), only glimpsed: go in and scan it.",
            floor.stand_near(door.middle if door else middle),
            "enter",
            middle,
        )


def gap_needs(
    glimpses: Sequence[Glimpse], guesses: Sequence[shapely.Polygon], level: Level, floor: Floor
) -> Iterator[Need]:
    """It asks for each glimpse that has neither a door nor a guessed room to be asked for."""
    guessed = shapely.STRtree(guesses)
    for glimpse in without_door(level, glimpses):
        mouth, spots = glimpse.mouth, shapely.get_parts(glimpse.spots)
        covered = len(set(guessed.query(spots, "within")[0])) / len(spots)
        if glimpse.area >= SMALLEST_ASKED and covered < 0.5:
            yield Need(
                UNKNOWN_DOOR_GAIN if mouth.space.kind == "hallway" else DOORLESS_GAIN,
                glimpse.spots.convex_hull.buffer(SPACING, quad_segs=1),
                "Floor was seen through a gap: go in and scan it, unless this is a window.",
                floor.stand_near(mouth.middle - BEFORE_A_DOOR * mouth.normal, mouth.space),
                "look_through",
                mouth.middle,
            )
