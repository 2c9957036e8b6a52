"""What users are told about a recording that has no place, or a doubtful one."""

from __future__ import annotations

import math
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.unplaced import Candidate, Reason, Unplaced
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.likelihood import REFURNISHED
from comnsense_ros.server.alignment.matching import DECISIVE
from comnsense_ros.server.alignment.placement import WIDEST_GAP, Placer
from comnsense_ros.server.alignment.tracks import leads

_TEXTS = {
    Reason.NO_WALLS: "no walls were found in it; check its topics and frames with `comnsense info`",
    Reason.BAD_START_POSE: (
        f"at its start pose it collides with the plan, or lies over {WIDEST_GAP:.0f} m from it"
    ),
    Reason.AMBIGUOUS: "it fits the plan in more than one place",
    Reason.CONTRADICTED: "wherever it fits, walls stand in floor that was seen to be free",
    Reason.LITTLE_OVERLAP: "it has too few walls in common with the plan",
}
_WAY_OUT = "walk from a mapped room into its part in one recording, or give it a --start-pose"
_A_ROOM = 14.0  # m of wall
_A_STOREY = 3.0  # m
_FIXTURES = 1 / 15  # log odds a metre of wall, which door leaves and fittings give any storey


def unplaced(placer: Placer) -> tuple[Unplaced, ...]:
    """Of a recording's tracks, the lead or else the longest that was left out gives the reason."""
    atlas, found = placer.atlas, []
    for recording, lead in leads(atlas.tracks).items():
        own = [n for n, track in enumerate(atlas.tracks) if track.recording == recording]
        if not (left := [number for number in own if number not in atlas.held]):
            continue
        number = lead if left == own else max(left, key=lambda number: len(atlas.tracks[number]))
        track, match = atlas.tracks[number], placer.matches.get(number)
        one = Unplaced(recording, track.device, _reason(placer, number))
        if left == own:
            poses = zip(track.reports, track.poses.origins(), strict=True)
            one = replace(
                one,
                faces=np.concatenate([at.pose.apply(ends_of(r.faces)) for r, at in poses]),
                candidates=tuple(
                    Candidate(at.pose, at.z) for at in (match.motion.origins() if match else ())
                ),
            )
        found.append(one)
    return tuple(found)


def explained(left: Sequence[Unplaced], atlas: Atlas) -> dict[str, str]:
    """By device name: why its scans are left out, and what would place them."""
    totals, placed = Counter[str](), Counter[str]()
    for number, track in enumerate(atlas.tracks):
        totals[track.device] += len(track)
        if number in atlas.held:
            placed[track.device] += len(track)
    texts = {}
    for one in sorted(left, key=lambda one: one.device):
        text, total = _TEXTS[one.reason], totals[one.device]
        if one.reason is not Reason.NO_WALLS:
            text = f"{text}; {_WAY_OUT}"
        if placed[one.device]:
            text = f"{total - placed[one.device]} of its {total} scans: {text}"
        texts[one.device] = text
    return texts


def _reason(placer: Placer, number: int) -> Reason:
    if not placer.atlas.tracks[number].length:
        return Reason.NO_WALLS
    if number in placer.claims.starts:
        return Reason.BAD_START_POSE
    match = placer.matches.get(number)
    if match and match.log_odds > DECISIVE:
        return Reason.AMBIGUOUS
    if match and match.fit.evidence.agreed > _A_ROOM and match.fit.evidence.crossed_both_ways > 1:
        return Reason.CONTRADICTED
    return Reason.LITTLE_OVERLAP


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
