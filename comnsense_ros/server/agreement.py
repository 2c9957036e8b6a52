"""How well the placed scans agree with each other. Those that do not are left out of the plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.segments import directions_of, ends_of, lines_of, points_along
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.alignment.submap import ONE_VISIT
from comnsense_ros.server.changes.visits import free_floor
from comnsense_ros.server.storeys import split_storeys

_STEP, _SHORTEST_FACE = 0.5, 1.0  # m
_SAME_WALL, _PARALLEL = 0.15, 0.95
_CLEARANCE = 0.25  # m inside another scan's free floor
_LEAST_COMPARED = 12  # points, which is about 5 m of wall
_LEAST_AGREEMENT = 0.65
_MOST_LEFT_OUT = 0.3
"""Past this share of a recording's scans, the rest are not believed either."""
_CAUSE = (
    "stand where other scans saw free floor, as when tracking fails, a loop stays open or two "
    "storeys are taken for one; record that part again, or give the poses of a SLAM system"
)


@dataclass(frozen=True)
class CrossCheck:
    scans: tuple[PlacedScan, ...]
    """These are the ones that were kept."""
    agreement: float | None
    """Of the wall that other scans saw or saw through, this share was seen, before any left."""
    left_out: dict[str, str]
    """This says by device name how many of its scans were left out, and why."""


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


@remembered
def _checked(scans: Sequence[PlacedScan]) -> tuple[int, int, list[ScanKey]]:
    """Count the points of wall that others saw and saw through, and name the scans to drop."""
    witnesses, kept = _Witnesses(scans), np.ones(len(scans), bool)
    seen, through = counts = witnesses.counts(kept)
    while (worst := _worst(*counts)) is not None:
        kept[worst] = False
        counts = witnesses.counts(kept)
    return (
        int(seen.sum()),
        int(through.sum()),
        [scans[k].report.key for k in np.flatnonzero(~kept).tolist()],
    )


def _worst(seen: Ints, through: Ints) -> int | None:
    compared = seen + through
    shares = np.where(compared >= _LEAST_COMPARED, seen / np.maximum(compared, 1), 1.0)
    return int(shares.argmin()) if len(shares) and shares.min() < _LEAST_AGREEMENT else None


class _Witnesses:
    """For points along each scan's walls, it knows which others saw them or saw through them."""

    def __init__(self, scans: Sequence[PlacedScan]) -> None:
        faces = [_long_faces(scan) for scan in scans]
        ends = np.concatenate([np.empty((0, 2, 2)), *faces])
        face_owners = np.repeat(np.arange(len(scans)), [len(own) for own in faces])
        places, on_face = points_along(ends, _STEP)
        self._owners = face_owners[on_face]
        tree, directions = shapely.STRtree(np.asarray(shapely.points(places))), directions_of(ends)
        face, point = tree.query(lines_of(ends), "dwithin", _SAME_WALL)
        is_alike = (directions[face] * directions[on_face[point]]).sum(axis=1) > _PARALLEL
        self._seen = self._by_others(face_owners[face[is_alike]], point[is_alike])

        witness, point = tree.query(np.array([*map(_clear_floor, scans)], object), "contains")
        dates = np.array([scan.report.captured or 0.0 for scan in scans])
        planar = np.array([scan.report.planar for scan in scans], bool)
        owner = self._owners[point]
        # A laser passes under what a camera sees, and a camera looks over what a laser hits.
        is_fair = planar[witness] == planar[owner]
        is_fair &= np.abs(dates[witness] - dates[owner]) < ONE_VISIT
        self._through = self._by_others(witness[is_fair], point[is_fair])

    def _by_others(self, witnesses: Ints, points: Ints) -> tuple[Ints, Ints]:
        others = witnesses != self._owners[points]
        return witnesses[others], points[others]

    def counts(self, kept: Bools) -> tuple[Ints, Ints]:
        """Count each kept scan's points that the others mostly saw, and mostly saw through."""
        seen, through = (
            np.bincount(points[kept[witnesses]], minlength=len(self._owners))
            for witnesses, points in (self._seen, self._through)
        )
        owners, own = self._owners, kept[self._owners]
        return (
            np.bincount(owners[own & (seen > 0) & (seen >= through)], minlength=len(kept)),
            np.bincount(owners[own & (through > seen)], minlength=len(kept)),
        )


@remembered
def _long_faces(scan: PlacedScan) -> Floats:
    faces = [face for face in scan.report.faces if face.length >= _SHORTEST_FACE]
    return scan.pose.apply(ends_of(face for face in faces if not face.overlooked))


@remembered
def _clear_floor(scan: PlacedScan) -> shapely.Geometry:
    floor = free_floor(scan.report).buffer(-_CLEARANCE, quad_segs=1)
    return shapely.transform(floor, scan.pose.apply)
