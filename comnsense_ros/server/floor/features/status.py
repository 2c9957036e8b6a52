"""Which spaces were measured, which were only glimpsed, and which are stray rays."""

from __future__ import annotations

from typing import Literal

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.plan import SpaceKind, Status
from comnsense_ros.server.floor.features.doors import Passage
from comnsense_ros.server.floor.features.edges import Edge
from comnsense_ros.server.floor.labelling.spaces import NARROWEST, Outline

MIN_SEEN = 0.5  # of a measured space's floor
MIN_MAPPED = 0.65  # likewise, where nobody is known to have entered it
ENCLOSED = 0.45  # of its outline
WALLED = 0.15  # of the outline of a room that was glimpsed from another room
LARGEST_GLIMPSE = 25.0  # m2
MIN_GLIMPSE = 1.5  # m2 of seen floor
WALL = 0.4  # m between two spaces
SMALL_ROOM = 10.0  # m2
HALF_SHUT, SHUT = 0.6, 0.75  # of the outline of a room that no way leads into

Role = Literal["main", "next door", "stray"]


def statuses_of(
    outlines: list[Outline], edges: list[Edge], doors: list[Passage], kinds: list[SpaceKind]
) -> dict[int, Status]:
    """Give the status of each outline that is a space."""
    seen = [float(np.ptp(edge.seen, axis=1).sum()) for edge in edges]
    walled = np.bincount([edge.space for edge in edges], seen, len(outlines))
    walled = walled / np.array([outline.polygon.length for outline in outlines])
    roles = _roles_in_clouds(outlines, edges, doors, walled)
    spaces = {k: outline for k, outline in enumerate(outlines) if roles.get(k) != "stray"}
    statuses: dict[int, Status] = {}
    for k, outline in spaces.items():
        enclosed = walled[k] >= ENCLOSED or roles.get(k) == "main"
        if outline.entered:
            statuses[k] = "measured" if enclosed or outline.seen >= MIN_SEEN else "inferred"
        elif (
            roles.get(k) != "next door"
            and outline.mapped >= MIN_SEEN
            and outline.seen >= MIN_MAPPED
            and (enclosed or outline.seen > 0.9 or outline.polygon.area > LARGEST_GLIMPSE)
        ):
            statuses[k] = "measured"
    known = set(statuses)
    for door in doors:
        for near, far in (door.spaces, door.spaces[::-1]) if len(door.spaces) == 2 else ():
            glimpse = outlines[far].seen * outlines[far].polygon.area
            is_room = kinds[near] == "hallway" or walled[far] >= WALLED
            if near in known and far in spaces and glimpse >= MIN_GLIMPSE and is_room:
                statuses.setdefault(far, "inferred")
    for k, outline in spaces.items():
        if walled[k] >= ENCLOSED and outline.seen * outline.polygon.area >= 2 * MIN_GLIMPSE:
            statuses.setdefault(k, "inferred")
    return dict(sorted(statuses.items()))


def _roles_in_clouds(
    outlines: list[Outline], edges: list[Edge], doors: list[Passage], walled: Floats
) -> dict[int, Role]:
    """Beside its main spaces, a cloud shows floor in cupboards, and rooms seen through glass."""
    doubted = [k for k, outline in enumerate(outlines) if outline.in_cloud and not outline.entered]
    tree = shapely.STRtree([outline.polygon for outline in outlines])
    reached = {k for door in doors for k in door.spaces}
    for edge in edges if doubted else ():
        for span in (span for span in edge.passages if span[1] - span[0] >= NARROWEST):
            if len(tree.query(shapely.Point(edge.placed(span).mean(axis=0)), "dwithin", WALL)) > 1:
                reached.add(edge.space)
    roles: dict[int, Role] = {}
    for k in doubted:
        own = outlines[k].polygon
        largest = shapely.area(tree.geometries[tree.query(own, "dwithin", 2 * WALL)]).max()
        is_annex = k not in reached and largest > 2 * own.area
        if outlines[k].is_sliver or (is_annex and own.area < SMALL_ROOM and walled[k] < SHUT):
            roles[k] = "stray"
        elif is_annex and walled[k] < HALF_SHUT:
            roles[k] = "next door"
        elif own.area >= max(largest, SMALL_ROOM):
            roles[k] = "main"
    return roles
