"""What users are told about a recording that has no place, or a doubtful one."""

from __future__ import annotations

import math
import shlex
from collections import defaultdict

from comnsense_ros.server.alignment.likelihood import REFURNISHED
from comnsense_ros.server.alignment.matching import DECISIVE
from comnsense_ros.server.alignment.placement import WIDEST_GAP, Placer
from comnsense_ros.server.alignment.tracks import leads

NO_WALLS = "no walls were found in it; check its topics and frames with `comnsense info`"
_WAY_OUT = "walk from a mapped room into its part in one recording, or give it a --start-pose"
_A_ROOM = 14.0  # m of wall
_A_STOREY = 3.0  # m
_FIXTURES = 1 / 15  # log odds a metre of wall, which door leaves and fittings give any storey


def kept_aside(placer: Placer) -> dict[str, str]:
    """Of a device's tracks, the longest that was left out gives the reason."""
    tracks, by_device = placer.atlas.tracks, defaultdict(list)
    for number, track in enumerate(tracks):
        by_device[track.device].append(number)
    aside = {}
    for device, numbers in sorted(by_device.items()):
        if left := [number for number in numbers if number not in placer.atlas.held]:
            count, total = (sum(len(tracks[number]) for number in some) for some in (left, numbers))
            longest = max(left, key=lambda number: len(tracks[number]))
            reason = (
                f"{_doubt(placer, longest)}; {_WAY_OUT}" if tracks[longest].length else NO_WALLS
            )
            aside[device] = f"{count} of its {total} scans: " * (count < total) + reason
    return aside


def _doubt(placer: Placer, number: int) -> str:
    if number in placer.claims.starts:
        return (
            f"at its start pose it collides with the plan, or lies over {WIDEST_GAP:.0f} m from it"
        )
    match = placer.matches.get(number)
    if match and match.log_odds > DECISIVE:
        return "it fits the plan in more than one place"
    if (
        match
        and (evidence := match.fit.evidence).agreed > _A_ROOM
        and evidence.crossed_both_ways > 1
    ):
        return "wherever it fits, walls stand in floor that was seen to be free"
    return "it has too few walls in common with the plan"


def storey_doubts(placer: Placer) -> dict[str, str]:
    """Walls alone cannot tell a storey from an identical one, unless a frame is shared."""
    atlas, doubts = placer.atlas, {}
    for number in leads(atlas.tracks).values():
        match = placer.matches.get(number)
        if match and number in atlas.held and number not in placer.claims.starts:
            shares_frame = match.as_claimed and not atlas.tracks[number].began_at_origin
            evidence = match.fit.evidence
            if evidence.furniture < (REFURNISHED if shares_frame else _FIXTURES * evidence.agreed):
                device, (origin,) = atlas.tracks[number].device, atlas.origin(number).origins()
                x, y, yaw = origin.pose.x, origin.pose.y, math.degrees(origin.pose.yaw)
                pose = f"{device}={x:.1f},{y:.1f},{yaw:.0f},{origin.z + _A_STOREY:.1f}"
                doubts[device] = (
                    "it was placed by its walls alone, with no furniture in common, so it could "
                    f"be an identical storey; if it is {_A_STOREY:.0f} m higher, give it that "
                    f"level with --start-pose {shlex.quote(pose)}"
                )
    return doubts
