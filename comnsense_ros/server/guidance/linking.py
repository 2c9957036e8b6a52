"""Asking for the scan that would place what was kept aside."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from comnsense_ros.core.model.plan import Plan, Query

_NAMES_SHOWN = 3


def with_linking_query(plan: Plan, devices: Collection[str]) -> Plan:
    """Nobody knows where they walked, so the query marks a good room to set out from."""
    rooms = [
        (level, room) for level in plan.levels for room in level.rooms if room.status == "measured"
    ]
    if not (devices and rooms):
        return plan
    level, room = max(rooms, key=lambda pair: (round(pair[1].confidence, 1), pair[1].outline.area))
    names = ", ".join(sorted(devices)[:_NAMES_SHOWN])
    if len(devices) > _NAMES_SHOWN:
        names += " and others"
    reason = f"linking scan: in one recording, scan this room and one that {names} scanned"
    stand = room.outline.representative_point()
    queries = (
        Query("query_link", room.outline, reason, (stand.x, stand.y), rank=1, action="link"),
        *(replace(query, rank=query.rank + 1) for query in level.queries),
    )
    levels = (replace(one, queries=queries) if one is level else one for one in plan.levels)
    return replace(plan, levels=tuple(levels))
