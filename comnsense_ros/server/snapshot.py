"""The plan as a pure function of what is stored, so that any thread or process can make it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial

from comnsense_ros.core.garbage import uncollected
from comnsense_ros.core.memo import steadied
from comnsense_ros.core.model.grammar import Building, Guidance, Placement
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.model.review import day_of
from comnsense_ros.core.model.unplaced import Reason
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.agreement import cross_check
from comnsense_ros.server.alignment import Alignment, align
from comnsense_ros.server.changes.stage import plan_as_last_seen
from comnsense_ros.server.completion.stage import guiding_building
from comnsense_ros.server.corrections.draft import fingerprint
from comnsense_ros.server.guidance.linking import with_linking_query
from comnsense_ros.server.late_frames import carried
from comnsense_ros.server.planner import make_plan
from comnsense_ros.server.reading import Patrols, ReportReader
from comnsense_ros.server.store.anchor import Anchor, Origin
from comnsense_ros.server.walks import place_walks, split_off_walks


@dataclass(frozen=True)
class Snapshot:
    revision: int
    reports: tuple[bytes, ...]
    anchor: Anchor
    start_poses: Mapping[str, StartPose]
    building: Building
    settings: Settings
    dates: Mapping[str, float] = field(default_factory=dict)
    """By recording: when a person says that it was made, whatever its clock said."""
    patrols: Patrols = field(default_factory=dict)
    """An earlier plan's. It saves time, and changes no result."""


@dataclass(frozen=True)
class Planned:
    revision: int
    outcome: Outcome
    """Its ids are provisional, and it lacks the corrections."""
    guidance: Guidance
    fingerprint: str = ""
    patrols: Patrols = field(default_factory=dict)


def align_snapshot(snapshot: Snapshot) -> Alignment:
    return _aligned(snapshot)[0]


def anchor_without(snapshot: Snapshot, recordings: Set[str]) -> Anchor:
    """The anchor after a withdrawal. Shared frames stay pinned, or all places if a pin goes."""
    pins = snapshot.anchor.pins
    kept = {
        recording: origin
        for recording, origin in align_snapshot(snapshot).origins.items()
        if recording not in recordings
        and (recordings & pins.keys() or origin == Origin() or recording in pins)
    }
    return replace(snapshot.anchor, pins=kept)


def _drawer(snapshot: Snapshot) -> partial[Plan]:
    given = snapshot.building, snapshot.settings
    return steadied(partial(make_plan, building=given[0], settings=given[1]), repr(given))


def _aligned(snapshot: Snapshot) -> tuple[Alignment, Mapping[str, Sequence[Report]], Patrols]:
    """Recordings that hold only a trace are given apart, as only a plan can place them."""
    apart, settings = {*snapshot.anchor.pins, *snapshot.start_poses}, snapshot.settings.alignment
    reader = ReportReader(lambda some: align(some, Anchor(), {}, settings).scans, _drawer(snapshot))
    reports, patrols = steadied(reader, _drawer(snapshot)).needed(
        snapshot.reports, snapshot.dates, apart, snapshot.patrols
    )
    reports, renamed = carried(reports)
    reports, walks = split_off_walks(reports)
    anchor = snapshot.anchor
    for recording in anchor.pins:
        anchor = replace(
            anchor, frame_id=renamed.get((recording, anchor.frame_id), anchor.frame_id)
        )
    return align(reports, anchor, snapshot.start_poses, settings), walks, patrols


@uncollected()
def plan_snapshot(snapshot: Snapshot) -> Planned:
    """Align, check and draw. With a memo in use, only what changed is worked out anew."""
    alignment, walks, patrols = _aligned(snapshot)
    checked = cross_check(alignment.scans)
    scans = sorted(checked.scans, key=lambda scan: scan.report.key)
    draw = _drawer(snapshot)
    plan, changes = plan_as_last_seen(scans, draw) if scans else (Plan(""), ())
    shared = () if snapshot.settings.alignment.enabled else walks
    starts = {**dict.fromkeys(shared, StartPose(0.0, 0.0, 0.0, 0.0)), **snapshot.start_poses}
    walked, aside = place_walks(walks, replace(plan, frame_id=alignment.frame_id), starts)
    if walked:
        plan, changes = plan_as_last_seen(scans, partial(draw, walks=walked))
        scans += walked
    times = [scan.report.captured for scan in scans if scan.report.captured is not None]
    plan = replace(
        with_linking_query(
            plan, {one.device for one in alignment.unplaced if one.reason is not Reason.NO_WALLS}
        ),
        frame_id=alignment.frame_id,
        contributors={scan.report.key.recording: scan.report.device for scan in scans},
        surveyed=(day_of(min(times)), day_of(max(times))) if times else None,
    )
    levels = {key: level.index for level in plan.levels for key in level.scans}
    newest = {scan.report.key.recording: scan for scan in scans}
    placements = {
        recording: Placement(scan.pose @ scan.report.pose.inverse(), levels.get(scan.report.key, 0))
        for recording, scan in newest.items()
    }
    return Planned(
        snapshot.revision,
        Outcome(
            plan,
            (*checked.scans, *walked),
            aside={**checked.left_out, **alignment.aside, **aside},
            agreement=checked.agreement,
            changes=changes,
            unplaced=alignment.unplaced,
        ),
        Guidance(guiding_building(plan, snapshot.building), placements),
        fingerprint(snapshot.reports, snapshot.dates),
        patrols,
    )
