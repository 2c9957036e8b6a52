"""Which spaces were measured, which were only glimpsed, and which are stray rays."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.model.plan import SpaceKind, Status
from comnsense_ros.server.floor.features.doors import Passage
from comnsense_ros.server.floor.features.edges import Edge
from comnsense_ros.server.floor.labelling.spaces import Outline

MIN_SEEN = 0.5  # of a measured space's floor
MIN_MAPPED = 0.65  # likewise, where nobody is known to have entered it
ENCLOSED = 0.45  # of its outline
WALLED = 0.15  # of the outline of a room that was glimpsed from another room
LARGEST_GLIMPSE = 25.0  # m2
MIN_GLIMPSE = 1.5  # m2 of seen floor


def statuses_of(
    outlines: list[Outline], edges: list[Edge], doors: list[Passage], kinds: list[SpaceKind]
) -> dict[int, Status]:
    """Give the status of each outline that is a space."""
    seen = [float(np.ptp(edge.seen, axis=1).sum()) for edge in edges]
    walled = np.bincount([edge.space for edge in edges], seen, len(outlines))
    walled = walled / np.array([outline.polygon.length for outline in outlines])
    statuses: dict[int, Status] = {}
    for k, outline in enumerate(outlines):
        enclosed = walled[k] >= ENCLOSED
        if outline.entered:
            statuses[k] = "measured" if enclosed or outline.seen >= MIN_SEEN else "inferred"
        elif (
            outline.mapped >= MIN_SEEN
            and outline.seen >= MIN_MAPPED
            and (enclosed or outline.seen > 0.9 or outline.polygon.area > LARGEST_GLIMPSE)
        ):
            statuses[k] = "measured"
    known = set(statuses)
    for door in doors:
        for near, far in (door.spaces, door.spaces[::-1]) if len(door.spaces) == 2 else ():
            glimpse = outlines[far].seen * outlines[far].polygon.area
            is_room = kinds[near] == "hallway" or walled[far] >= WALLED
            if near in known and glimpse >= MIN_GLIMPSE and is_room:
                statuses.setdefault(far, "inferred")
    for k, outline in enumerate(outlines):
        if walled[k] >= ENCLOSED and outline.seen * outline.polygon.area >= 2 * MIN_GLIMPSE:
            statuses.setdefault(k, "inferred")
    return dict(sorted(statuses.items()))
