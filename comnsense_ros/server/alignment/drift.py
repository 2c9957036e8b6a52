"""Straightening a track whose error has added up, scan by scan, against what was seen before."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from comnsense_ros.core.geometry import Bools, Pose2
from comnsense_ros.server.alignment.fit import partners, snap, weigh
from comnsense_ros.server.alignment.plane import position
from comnsense_ros.server.alignment.pose_graph import Links, Poses, Spring, relax, rigid
from comnsense_ros.server.alignment.sheet import Laid
from comnsense_ros.server.alignment.ties import Ties
from comnsense_ros.server.alignment.tracks import Track
from comnsense_ros.server.alignment.trials import Window, is_clean, origins_in, try_origins
from comnsense_ros.server.alignment.trust import seen_through
from comnsense_ros.server.store.anchor import Origin

MAX_DRIFT = 0.025  # of the distance walked
ODOMETRY = Spring(sigma=0.05, lever=12.0, tolerance=1.0)
RECENT = 2  # scans, which have drifted along with the next
_STRAIN = 3.0  # m of one scan's walls seen through
_RELIEF = 0.6  # of the strain may remain
_REACH = (0.4, 5.0)  # m
_TURN = 0.15  # rad
_LENIENCY = 1.4  # a scan has drifted within itself too
_LEAD = 2.0  # m of agreement by which a leap must beat staying


def straightened(track: Track) -> Track:
    """The track itself, unless it contradicts itself and drift explains that."""
    if len(track.scans) <= RECENT + 1:
        return track
    before, _ = seen_through(track.scans, apart=RECENT).by_scan(len(track.scans))
    strained = before > _STRAIN
    if not strained.any():
        return track
    bent = followed(track, 0, [])
    after, _ = seen_through(bent.scans, apart=RECENT).by_scan(len(track.scans))
    relieved = (
        after[strained].sum() < _RELIEF * before[strained].sum() and after.sum() < before.sum()
    )
    return bent if relieved else track


def bent_onto(track: Track, origin: Origin, others: Sequence[Laid]) -> Track | None:
    """Bend a track outwards from its scan that fits the others best, if one fits at all."""
    fixed = [scan.moved(origin.pose.inverse(), -origin.z) for scan in others]
    evidence = [weigh([scan.moved(snap([scan], fixed))], fixed) for scan in track.scans]
    scores = [one.score if is_clean(one, _LENIENCY) else 0.0 for one in evidence]
    return followed(track, int(np.argmax(scores)), fixed) if max(scores) > _LEAD else None


def followed(track: Track, start: int, fixed: Sequence[Laid]) -> Track:
    """Bend a track onto itself and onto `fixed` scans in its frame, outwards from scan `start`."""
    count = len(track.scans)
    walked = np.cumsum([
        np.hypot(*np.diff(report.trace, axis=0).T).sum() for report in track.reports
    ])  # fmt: skip
    done: dict[int, Laid] = {}
    corrections = {start: Pose2()}
    for number in [*range(start, count), *range(start - 1, -1, -1)]:
        carried = corrections[number - int(np.sign(number - start))]
        older = {scan: index for index, scan in done.items() if abs(index - number) > RECENT}
        scan = track.scans[number].moved(carried)
        near = [*partners(scan, fixed, 2.0), *partners(scan, list(older), 2.0)]
        since = max(
            (abs(walked[number] - walked[older.get(one, start)]) for one in near), default=0
        )
        motion = _correction(scan, near, float(np.clip(MAX_DRIFT * since, *_REACH)))
        corrections[number], done[number] = motion @ carried, scan.moved(motion)
    return track.bent(_spread(track, [done[number] for number in range(count)], start, fixed))


def _correction(scan: Laid, near: Sequence[Laid], reach: float) -> Pose2:
    if not near or not scan.sheet.faces.size:
        return Pose2()
    window = Window(Origin(), position(scan.pose), reach, _TURN)
    fits = try_origins([scan], near, origins_in(window, [scan], near))

    def leap(origin: Origin) -> float:
        return abs(position(origin.pose @ scan.pose) - window.hinge)

    believed = [
        fit
        for fit in fits
        if fit.is_in(window) and is_clean(fit.evidence, _LENIENCY) and fit.evidence.score > _LEAD
    ]
    best = max(
        believed, key=lambda fit: fit.evidence.score - _LEAD * leap(fit.origin), default=None
    )
    return best.origin.pose if best else Pose2()


def _spread(track: Track, moved: Sequence[Laid], start: int, fixed: Sequence[Laid]) -> list[Pose2]:
    """Share each leap out along the loop that it closed."""
    count = len(moved)
    scans = [*moved, *fixed]
    reported = Poses.of([scan.pose for scan in (*track.scans, *fixed)])
    poses = Poses.of([scan.pose for scan in scans])
    free = np.arange(len(scans)) < count
    free[start] = False
    ties = Ties(scans)
    steps = rigid(reported, np.arange(count - 1), np.arange(1, count), ODOMETRY)

    def is_recent(links: Links) -> Bools:
        own = np.maximum(links.first, links.second) < count
        recent: Bools = own & (np.abs(links.first - links.second) <= RECENT)
        return recent

    # A leap tore the ties between neighbours, so those are taken from the reported poses.
    onward, back = ties.within(reported, 0.2), ties.within(poses, 0.15)
    onward, back = onward.where(is_recent(onward)), back.where(~is_recent(back))
    poses = relax(poses, [steps, onward, back], free, steps=1, slack=100.0)
    poses = relax(poses, [steps, onward, back], free, steps=2, slack=3.0)
    for gate in (0.3, 0.15):
        poses = relax(poses, [steps, ties.within(poses, gate)], free, steps=2)
    return poses.unpacked()[:count]
