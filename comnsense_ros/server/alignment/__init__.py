"""Puts every scan into the anchor's frame, or says why it has no place there yet."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from comnsense_ros.core.model.report import PlacedScan, Report
from comnsense_ros.core.model.unplaced import Unplaced
from comnsense_ros.core.settings.alignment import AlignmentSettings, StartPose
from comnsense_ros.server.alignment.adjustment import adjust
from comnsense_ros.server.alignment.placement import Placer
from comnsense_ros.server.alignment.reasons import explained, unplaced
from comnsense_ros.server.alignment.tracks import leads, tracks_of
from comnsense_ros.server.alignment.trust import weighed
from comnsense_ros.server.store.anchor import Anchor, Origin

__all__ = ["Alignment", "align"]


@dataclass(frozen=True)
class Alignment:
    frame_id: str
    scans: tuple[PlacedScan, ...] = ()
    """In the order of the reports."""
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """The keys are recordings."""
    aside: Mapping[str, str] = field(default_factory=dict)
    """By device name: why some or all of its scans are left out."""
    unplaced: tuple[Unplaced, ...] = ()


def align(
    reports: Sequence[Report],
    anchor: Anchor,
    start_poses: Mapping[str, StartPose],
    settings: AlignmentSettings,
) -> Alignment:
    """Place the reports in the anchor's frame. The result does not depend on their order."""
    tracks = tracks_of(reports)
    if not tracks:
        return Alignment(anchor.frame_id)
    lead = leads(tracks)
    pins = {lead[id_]: origin for id_, origin in sorted(anchor.pins.items()) if id_ in lead}
    if not pins:  # until the anchor's first report comes
        pins = {max(lead.values(), key=lambda number: tracks[number].length): Origin()}
    if not settings.enabled:
        pins = {**dict.fromkeys(range(len(tracks)), Origin()), **pins}
    placer = Placer(tracks, start_poses, settings.refine)
    placer.run(pins)
    atlas = placer.atlas
    if settings.refine:
        adjust(atlas)
    by_key = {scan.report.key: scan for scan in weighed(atlas)}
    origins = {id_: atlas.origin(number) for id_, number in lead.items() if number in atlas.held}
    left = unplaced(placer)
    return Alignment(
        anchor.frame_id or tracks[min(pins)].reports[0].frame_id,
        tuple(by_key[report.key] for report in reports if report.key in by_key),
        {id_: origin.origins()[0] for id_, origin in origins.items()},
        explained(left, atlas),
        left,
    )
