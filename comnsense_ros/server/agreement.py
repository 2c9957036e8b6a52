"""How well the placed scans agree with each other. Those that do not are left out of the plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from comnsense_ros.core.geometry import Ints
from comnsense_ros.core.geometry.segments import directions_of, points_along
from comnsense_ros.core.model.evidence import MIN_TRUST, EvidenceMap, sighting_of, square_frame
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.archive import archived
from comnsense_ros.server.changes.visits import PAUSE
from comnsense_ros.server.storeys import split_storeys

LEAST_AGREEMENT = 0.65
_STEP = 0.5  # m
_SAME_FACE = 0.15  # m
_MARGIN = 2  # cells inside another scan's free floor
_MAP_MARGIN = 4  # the same beside a map, whose bends no alignment takes out
_LEAST_COMPARED = 12  # points, which is about 5 m of wall
_MOST_LEFT_OUT = 0.3
"""Past this share of a recording's scans, the rest are not believed either."""
_CAUSE = (
    "stand where other scans saw free floor, as when tracking fails, a loop stays open or two "
    "storeys are taken for one; record that part again, or give the poses of a SLAM system"
)


@dataclass(frozen=True)
class CrossCheck:
    scans: tuple[PlacedScan, ...]
    """The scans that were kept."""
    agreement: float | None
    """Of the wall that other scans saw or saw through, this share was seen, before any left."""
    left_out: dict[str, str]
    """By device name: how many of its scans were left out, and why."""


def cross_check(scans: Sequence[PlacedScan]) -> CrossCheck:
    seen = through = 0
    dropped: set[ScanKey] = set()
    for storey in split_storeys([scan for scan in scans if scan.weight > 0]):
        own_seen, own_through, unsound = _checked(storey.scans)
        seen, through = seen + own_seen, through + own_through
        dropped.update(unsound)
    agreement = seen / (seen + through) if seen + through >= _LEAST_COMPARED else None
    totals = Counter(scan.report.key.recording for scan in scans)
    names = {scan.report.key.recording: scan.report.device for scan in scans}
    left_out = {}
    for recording, count in sorted(Counter(key.recording for key in dropped).items()):
        share = f"{count} of its {totals[recording]} scans"
        left_out[names[recording]] = f"{share}, whose walls {_CAUSE}"
        if count > max(_MOST_LEFT_OUT * totals[recording], 1):
            left_out[names[recording]] = f"the walls of {share} {_CAUSE}"
            dropped |= {scan.report.key for scan in scans if scan.report.key.recording == recording}
    sound = tuple(scan for scan in scans if scan.report.key not in dropped)
    return CrossCheck(sound, agreement, left_out)


@archived
def _checked(scans: Sequence[PlacedScan]) -> tuple[int, int, tuple[ScanKey, ...]]:
    """Count the points of wall that others saw and saw through, and name the scans to drop."""
    scans = sorted(scans, key=lambda scan: scan.report.key)
    if not any(scan.report.faces for scan in scans):
        return 0, 0, ()
    owners, *votes = _votes(scans)
    kept = np.ones(len(scans), bool)

    def counts() -> tuple[Ints, Ints]:
        """Each kept scan's points that the others mostly saw, and mostly saw through."""
        seen, through = (
            np.bincount(point[kept[witness] & (witness != owners[point])], minlength=len(owners))
            for point, witness in votes
        )
        return (
            np.bincount(owners[kept[owners] & (seen > 0) & (seen >= through)], None, len(kept)),
            np.bincount(owners[kept[owners] & (through > seen)], None, len(kept)),
        )

    seen, through = left = counts()
    while (worst := _worst(*left)) is not None:
        kept[worst] = False
        left = counts()
    dropped = tuple(scan.report.key for scan in compress(scans, ~kept))
    return int(seen.sum()), int(through.sum()), dropped


def _worst(seen: Ints, through: Ints) -> int | None:
    compared = seen + through
    shares = np.where(compared >= _LEAST_COMPARED, seen / np.maximum(compared, 1), 1.0)
    return int(shares.argmin()) if shares.min() < LEAST_AGREEMENT else None


def _votes(scans: Sequence[PlacedScan]) -> tuple[Ints, Ints, Ints]:
    """For points along the walls: their scans, then who saw them, and who saw through them.

    The last two are (2, n) pairs of a point and a scan. A distrusted scan has no vote.
    """
    evidence = EvidenceMap(scans, square_frame(scans))
    voters = np.flatnonzero([scan.weight >= MIN_TRUST for scan in scans])
    walls = [sighting_of(scan, evidence.frame).long_faces for scan in scans]
    points, wall = points_along(ends := np.concatenate(walls), _STEP)
    owners = np.repeat(np.arange(len(scans)), [len(own) for own in walls])[wall]
    directions, returns = directions_of(ends)[wall], evidence.returns

    point, face = evidence.faces_at(points, directions, _SAME_FACE)
    is_alike = (directions_of(returns.ends[face]) * directions[point]).sum(axis=1) > 0
    is_alike &= returns.is_long[face]
    seen = np.stack([point, voters[returns.owners[face]]])[:, is_alike]

    is_map = any(not len(scan.report.trace) for scan in scans)
    point, sighting = evidence.seen_free(points, _MAP_MARGIN if is_map else _MARGIN)
    witness, owner = voters[sighting], owners[point]
    dates = np.array([scan.report.captured for scan in scans], float)
    planar = np.array([scan.report.planar for scan in scans], bool)
    # A laser passes under what a camera sees, and a camera looks over what a laser hits.
    is_fair = planar[witness] == planar[owner]
    is_fair &= ~(np.abs(dates[witness] - dates[owner]) > PAUSE)  # no date may be any day
    return owners, seen, np.stack([point, witness])[:, is_fair]
