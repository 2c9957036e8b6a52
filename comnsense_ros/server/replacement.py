"""An input that replaces another is placed on it, so that all in the survey keeps its meaning."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import shapely

from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.alignment import Alignment
from comnsense_ros.server.snapshot import Snapshot, align_snapshot
from comnsense_ros.server.store.anchor import Anchor, Origin
from comnsense_ros.server.store.validation import read_report

_SAME_PLACE = 0.1  # m
_SAME_PATH = 0.5  # m; a sensor's mount may have been mended
_NEARLY_ALL = 0.97  # a row of like rooms that is shifted by one of them must fall short of it
_EARLIER = "earlier"


@dataclass
class Reframing:
    after: Snapshot
    """The survey with its pins, start poses and reference lines moved."""
    motion: Origin = field(default_factory=Origin)
    """From the plan's old frame to its new one, which is still the anchor's."""
    frames: dict[str, Pose2] = field(default_factory=dict)
    """By recording: the pose of its new frame in its old one, where they differ."""
    lost: list[str] = field(default_factory=list)
    """The recordings that do not match what they replace."""

    def notes(self, names: Mapping[str, str]) -> Iterator[str]:
        for recording in self.lost:
            yield f"{names[recording]}: does not match what it replaces, so its rooms get new ids"
        for recording, at in self.frames.items():
            yield (
                f"{names[recording]}: its origin has moved by {math.hypot(at.x, at.y):.2f} m and "
                f"{abs(math.degrees(at.yaw)):.0f} degrees, so it was placed on what it replaces"
            )
        if self.motion != Origin():
            yield "the plan has moved into the anchor's new frame, with its ids and corrections"


def reframing(
    before: Snapshot, after: Snapshot, recordings: Collection[str], told: Mapping[str, StartPose]
) -> Reframing:
    """`told` holds the start poses that came with the new inputs, by recording."""
    result, places = Reframing(after), {}
    origins = cache(lambda: align_snapshot(before).origins)
    old_reports, new_reports = ([*map(read_report, one.reports)] for one in (before, after))
    for recording in sorted(recordings):
        old, new = (
            [report for report in reports if report.key.recording == recording]
            for reports in (old_reports, new_reports)
        )
        if coincide(old, new) or not (was := origins().get(recording)):
            continue
        renamed = (replace(one, key=one.key._replace(recording=_EARLIER)) for one in old)
        pair = replace(
            after,
            reports=tuple(map(wire.encode_report, (*renamed, *new))),
            anchor=Anchor(pins={_EARLIER: was}),
            start_poses=told,
        )
        alignment = align_snapshot(pair)
        if not (now := alignment.origins.get(recording) or _as_a_copy(alignment, was, old, new)):
            result.lost.append(recording)
        elif not _is_slight(change := was.inverse() @ now, new):
            result.frames[recording], places[recording] = change.pose, now
    if not places:
        return result

    anchor = after.anchor
    if anchor.pins.keys() & places.keys():
        # Those that shared its frame may have had nothing else to place them.
        places = {id_: one for id_, one in origins().items() if one == Origin()} | places
    if len(anchor.pins) == 1 and (first := next(iter(anchor.pins))) in result.frames:
        result.motion = anchor.pins[first] @ places[first].inverse()
        names = (one.frame_id for one in new_reports if one.key.recording == first and one.faces)
        anchor = replace(anchor, frame_id=next(names, anchor.frame_id))
    else:
        anchor = replace(anchor, pins={id_: places.get(id_, at) for id_, at in anchor.pins.items()})
    starts = {
        **after.start_poses,
        **{id_: start_pose(at) for id_, at in places.items() if id_ not in anchor.pins},
    }
    result.after = _moved(replace(after, anchor=anchor, start_poses=starts), result.motion)
    return result


def _as_a_copy(
    alignment: Alignment, was: Origin, old: Sequence[Report], new: Sequence[Report]
) -> Origin | None:
    """Bare rooms could be a twin's, but not those of a successor that coincides in only one way."""
    places = [Origin(at.pose, at.z) for one in alignment.unplaced for at in one.candidates]
    exact = [
        at
        for at in places
        if coincide(old, [replace(r, pose=(was.inverse() @ at).pose @ r.pose) for r in new])
    ]
    return exact[0] if len(exact) == 1 else None


def coincide(old: Sequence[Report], new: Sequence[Report]) -> bool:
    """Whether one lies on the other as reported: by the paths, or else by the faces."""
    is_walked = all(any(len(one.trace) > 1 for one in reports) for reports in (old, new))
    lines = [_lines(reports, is_walked) for reports in (old, new)]
    if not all(map(len, lines)):
        return True
    within = _SAME_PATH if is_walked else _SAME_PLACE
    for own, other in lines, lines[::-1]:
        tree = shapely.STRtree(np.asarray(shapely.linestrings(other)))
        near, _ = tree.query_nearest(shapely.points(own.mean(axis=1)), max_distance=within)
        if len(set(near)) >= _NEARLY_ALL * len(own):
            return True
    return False


def start_pose(origin: Origin) -> StartPose:
    return StartPose(origin.pose.x, origin.pose.y, origin.pose.yaw, origin.z)


def moved_start(start: StartPose, motion: Origin) -> StartPose:
    moved = start_pose(motion @ Origin(Pose2(*start[:3]), start.z or 0.0))
    return moved._replace(z=None) if start.z is None else moved


def _lines(reports: Sequence[Report], is_walked: bool) -> Floats:
    """(n, 2, 2) ends of the steps of the paths, or else of the faces."""
    lines = [np.empty((0, 2, 2))]
    for one in reports:
        steps = np.stack([one.trace[:-1], one.trace[1:]], axis=1)
        faces = np.reshape([face.ends for face in one.faces], (-1, 2, 2))
        lines.append(one.pose.apply(steps if is_walked else faces))
    return np.concatenate(lines)


def _is_slight(change: Origin, reports: Sequence[Report]) -> bool:
    ends = _lines(reports, is_walked=False)
    shift = np.linalg.norm(change.pose.apply(ends) - ends, axis=2).max(initial=0.0)
    return math.hypot(shift, change.z) < _SAME_PLACE


def _moved(survey: Snapshot, motion: Origin) -> Snapshot:
    starts = {name: moved_start(start, motion) for name, start in survey.start_poses.items()}
    lines = tuple(
        replace(line, start=motion.pose.place(line.start), end=motion.pose.place(line.end))
        for line in survey.building.reference_lines
    )
    building = replace(survey.building, reference_lines=lines)
    return replace(survey, start_poses=starts, building=building)
