"""What users are told about a recording that has no place."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.unplaced import Candidate, Reason, Unplaced
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.matching import DECISIVE, ScoredFit
from comnsense_ros.server.alignment.placement import WIDEST_GAP, Placer, Turn
from comnsense_ros.server.alignment.tracks import leads

_TEXTS = {
    Reason.NO_WALLS: "no walls were found in it; check its topics and frames with `comnsense info`",
    Reason.BAD_START_POSE: (
        f"at its start pose it collides with the plan, or lies over {WIDEST_GAP:.0f} m from it"
    ),
    Reason.AMBIGUOUS: "it fits the plan in more than one place",
    Reason.TWIN: "what it shares with the plan could be another part that is built alike",
    Reason.CONTRADICTED: "wherever it fits, walls stand in floor that was seen to be free",
    Reason.LITTLE_OVERLAP: "it has too few walls in common with the plan",
}
_WAY_OUT = (
    "walk from a mapped room into its part in one recording, or place it in `comnsense view` "
    "or with `comnsense edit DIR place`"
)
_A_ROOM = 14.0  # m of wall


def unplaced(placer: Placer) -> tuple[Unplaced, ...]:
    """The recordings with tracks left out, each explained by its lead or its longest such."""
    atlas, found = placer.atlas, []
    numbers = defaultdict(list)
    for number, track in enumerate(atlas.tracks):
        numbers[track.recording].append(number)
    for recording, lead in leads(atlas.tracks).items():
        own = numbers[recording]
        if not (left := [number for number in own if number not in atlas.held]):
            continue
        number = lead if left == own else max(left, key=lambda number: len(atlas.tracks[number]))
        track, match = atlas.tracks[number], placer.match(Turn.SEARCHED, number)
        fits = [one for one in (match, *match.rivals) if one.fit.evidence.agreed] if match else []
        one = Unplaced(recording, track.device, _reason(placer, number, fits))
        if left == own:
            poses = zip(track.reports, track.poses.origins(), strict=True)
            origins = (fit.motion.origins()[0] for fit in fits)
            one = replace(
                one,
                faces=np.concatenate([at.pose.apply(ends_of(r.faces)) for r, at in poses]),
                candidates=tuple(Candidate(at.pose, at.z) for at in origins),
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


def _reason(placer: Placer, number: int, fits: Sequence[ScoredFit]) -> Reason:
    if not placer.atlas.tracks[number].length:
        return Reason.NO_WALLS
    if number in placer.claims.starts:
        return Reason.BAD_START_POSE
    if not fits or fits[0].fit.evidence.agreed < _A_ROOM:
        return Reason.LITTLE_OVERLAP
    if fits[0].log_odds > DECISIVE:
        return Reason.AMBIGUOUS
    return Reason.TWIN if fits[0].fit.evidence.is_clean else Reason.CONTRADICTED
