"""Puts every scan into the anchor's frame, or says why it has no place there yet."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from comnsense_ros.core.model.report import PlacedScan, Report
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.settings.alignment import AlignmentSettings, StartPose
from comnsense_ros.server.alignment.atlas import Placed
from comnsense_ros.server.alignment.drift import straightened
from comnsense_ros.server.alignment.placement import Placer
from comnsense_ros.server.alignment.refinement import refined
from comnsense_ros.server.alignment.tracks import Track, leads, tracks_of
from comnsense_ros.server.alignment.trust import weighed
from comnsense_ros.server.alignment.verdicts import Doubt
from comnsense_ros.server.store.anchor import Anchor, Origin

NO_WALLS = "no walls were found in it; check its topics and frames with `comnsense info`"
_WAY_OUT = "walk from a mapped room into its part in one recording, or give it a --start-pose"


@dataclass(frozen=True)
class Alignment:
    frame_id: str
    scans: tuple[PlacedScan, ...] = ()
    """In the order of the reports."""
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """By recording."""
    aside: Mapping[str, str] = field(default_factory=dict)
    """By device name: why some or all of its scans are left out."""


def align(
    reports: Sequence[Report],
    anchor: Anchor,
    start_poses: Mapping[str, StartPose],
    settings: AlignmentSettings,
) -> Alignment:
    """The result does not depend on the order of `reports`."""
    tracks = tracks_of(reports)
    if not tracks:
        return Alignment(anchor.frame_id)
    if settings.refine:
        tracks = [straightened(track) for track in tracks]
    lead = leads(tracks)
    pins = {lead[id_]: origin for id_, origin in sorted(anchor.pins.items()) if id_ in lead}
    if not pins:  # until the anchor's first report comes
        pins = {max(lead.values(), key=lambda number: tracks[number].wall_length): Origin()}
    if not settings.enabled:
        pins = {**dict.fromkeys(range(len(tracks)), Origin()), **pins}
    placer = Placer(tracks, pins, start_poses)
    placer.run()
    placed = placer.atlas.placed
    scans = _placed_scans([placed[number] for number in sorted(placed)], settings)
    by_key = {scan.report.key: scan for scan in scans}
    return Alignment(
        anchor.frame_id or tracks[min(pins)].reports[0].frame_id,
        tuple(by_key[report.key] for report in reports if report.key in by_key),
        {id_: placed[number].origin for id_, number in lead.items() if number in placed},
        _aside(tracks, by_key, placer.doubts),
    )


def _placed_scans(placed: Sequence[Placed], settings: AlignmentSettings) -> list[PlacedScan]:
    reports = [report for one in placed for report in one.track.reports]
    scans = [scan for one in placed for scan in one.scans]
    if settings.refine:
        scans = [
            replace(scan, pose=pose) for scan, pose in zip(scans, refined(placed), strict=True)
        ]
    return weighed(reports, scans)


def _aside(
    tracks: Sequence[Track], placed: Collection[ScanKey], doubts: Mapping[int, Doubt]
) -> dict[str, str]:
    """Of a device's tracks, the one with the most scans left out gives the reason."""
    left: dict[str, Counter[int]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    for number, track in enumerate(tracks):
        totals[track.device] += len(track.reports)
        if missing := sum(report.key not in placed for report in track.reports):
            left[track.device][number] = missing
    aside = {}
    for device, counts in sorted(left.items()):
        ((largest, _),) = counts.most_common(1)
        share = f"{counts.total()} of its {totals[device]} scans: " * (
            counts.total() < totals[device]
        )
        reason = f"{doubts.get(largest, Doubt.NO_OVERLAP).value}; {_WAY_OUT}"
        aside[device] = share + (reason if tracks[largest].wall_length else NO_WALLS)
    return aside
