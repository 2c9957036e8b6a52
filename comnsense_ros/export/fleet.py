"""A plan's lanes, storey by storey, with its lifts and what robots cannot reach."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace

from comnsense_ros.core.model.plan import Level, Plan, Zone
from comnsense_ros.export.lanes import Lanes, lanes_of
from comnsense_ros.export.text import printable

_LOG = logging.getLogger("comnsense_ros")
_MOST_NAMED = 30


@dataclass(frozen=True)
class Storey:
    level: Level
    lanes: Lanes
    lifts: dict[str, Zone]
    """For the id of each cabin here, the lowest cabin of its lift, which stands for all."""


def storeys_of(plan: Plan, radius: float) -> list[Storey]:
    """Find each level's lanes, and warn of the places that they do not reach."""
    shafts: list[Zone] = []
    storeys = []
    for level in plan.levels:
        lifts = {}
        for cabin in (zone for zone in level.zones if zone.kind == "lift"):
            below = (one for one in shafts if one.outline.contains(cabin.outline.centroid))
            lifts[cabin.id] = shaft = next(below, cabin)
            shafts.append(shaft)
        zones = (replace(one, outline=lifts.get(one.id, one).outline) for one in level.zones)
        lanes = lanes_of(replace(level, zones=tuple(zones)), radius)
        warn_of(lanes.unreached, level, radius)
        storeys.append(Storey(level, lanes, lifts))
    return storeys


def warn_of(unreached: list[str], level: Level, radius: float) -> None:
    if unreached:
        more = len(unreached) - _MOST_NAMED
        _LOG.warning(
            "level %d: a robot of radius %g m cannot reach %s%s; the way is tight, shut or unseen",
            level.index,
            radius,
            printable(", ".join(unreached[:_MOST_NAMED])),
            f" and {more} more, which the file lists" if more > 0 else "",
        )
