"""The last resort for a track whose scans are each off in their own way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from comnsense_ros.server.alignment.claims import REACH, TURN
from comnsense_ros.server.alignment.plane import position
from comnsense_ros.server.alignment.sheet import Laid
from comnsense_ros.server.alignment.tracks import Track
from comnsense_ros.server.alignment.trials import Fit, Window, origins_in, try_origins
from comnsense_ros.server.alignment.verdicts import best_anywhere, clear_winner
from comnsense_ros.server.store.anchor import Origin

MOST = 0.75  # of its scans must fit, or the few that do may be chance


def gathered(track: Track, origin: Origin, others: Sequence[Laid]) -> Track | None:
    """The track without the scans that fit nowhere near their poses, and the rest moved."""
    known = [one.moved(origin.pose.inverse(), -origin.z) for one in others]
    found: dict[int, Laid] = {}
    numbers = range(len(track.scans))
    for number in (*numbers, *reversed(numbers)):
        scan = track.scans[number]
        if number not in found and scan.sheet.faces.size:
            window = Window(Origin(), position(scan.pose), REACH, TURN)
            fits = try_origins([scan], known, origins_in(window, [scan], known))
            fit = (
                clear_winner(fits)
                if {number - 1, number + 1} & found.keys()
                else best_anywhere(fits)
            )
            if isinstance(fit, Fit):
                found[number] = scan.moved(fit.origin.pose)
                known.append(found[number])
    if len(found) < MOST * len(numbers):
        return None
    kept = sorted(found)
    return replace(
        track,
        reports=tuple(track.reports[number] for number in kept),
        scans=tuple(found[number] for number in kept),
    )
