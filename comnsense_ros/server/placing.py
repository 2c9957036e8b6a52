"""Start poses that a person gives to recordings which the survey already holds."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.settings.alignment import StartPose, parse_start_poses
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.replacement import moved_start, start_pose
from comnsense_ros.server.snapshot import align_snapshot
from comnsense_ros.server.store.anchor import Origin
from comnsense_ros.server.store.database import Contributor, Store
from comnsense_ros.server.store.validation import read_report
from comnsense_ros.server.walks import split_off_walks

STOREY = 3.0  # m from the plan's top or bottom to a new storey
_USAGE = "place takes DEVICE [X,Y,HEADING[,Z]] in metres and degrees, or DEVICE none"


class Relation(NamedTuple):
    """A start pose in another recording's frame."""

    reference: str
    start: StartPose


def place(server: Aggregator, outcome: Outcome, arguments: Sequence[str], level: int) -> str:
    """Store a start pose at which the recording has a place, or else raise and change nothing."""
    if not arguments:
        raise CorrectionError(_USAGE)
    one, pose = _called(server.store, arguments[0], outcome), "".join(arguments[1:]).strip("() ")
    snapshot = server.snapshot()
    pins = {id_: at for id_, at in snapshot.anchor.pins.items() if id_ != one.recording}
    if snapshot.anchor.pins and not pins:
        raise CorrectionError(f"{one.name} gives the plan its frame; place the others instead")
    starts = dict(snapshot.start_poses)
    if pose == "none":
        if not any([starts.pop(one.recording, None), starts.pop(one.name, None)]):
            raise CorrectionError(f"{one.name} was given no pose")
        server.relocate(snapshot.anchor, starts)
        return f"{one.name}: its pose is forgotten, so only its walls can place it"

    start = _parsed(pose) if pose else _best_candidate(one, outcome)
    if start.z is None or (level and not pose):
        floor = first_floor(server.store, one.recording)
        start = start._replace(z=_elevation(outcome.plan, level) - floor)
    starts[one.recording] = start
    anchor = replace(snapshot.anchor, pins=pins)
    tried = align_snapshot(replace(snapshot, anchor=anchor, start_poses=starts))
    origin = tried.origins.get(one.recording)
    if split_off_walks(list(map(read_report, server.store.reports_of(one.recording))))[1]:
        origin = Origin(Pose2(*start[:3]), start.z or 0.0)
    if not origin:
        why = tried.aside.get(one.name, "it has no walls")
        raise CorrectionError(f"{one.name} cannot be placed there: {why}")
    server.relocate(anchor, starts)
    numbers = origin.pose.x, origin.pose.y, math.degrees(origin.pose.yaw), origin.z
    return f"{one.name}: placed at " + ",".join(f"{round(n, 2) + 0.0:.2f}" for n in numbers)


def first_floor(store: Store, recording: str) -> float:
    """The height of the floor on which a recording begins, in its own frame."""
    reports = map(read_report, store.reports_of(recording))
    return next((report.floor_z for report in reports if report.faces), 0.0)


def storey_heights(plan: Plan) -> list[float]:
    """The elevations of a new storey below the plan, of its own, and of a new one above."""
    known = [one.elevation for one in plan.levels] or [0.0]
    return [known[0] - STOREY, *known, known[-1] + STOREY]


def relations_in(store: Store) -> dict[str, Relation]:
    """The places that a survey was told, relative to its anchor."""
    pins, starts = store.anchor().pins, store.start_poses()
    if not pins:
        return {}
    told = {
        one.recording: start
        for one in store.contributors()
        if (start := starts.get(one.recording) or starts.get(one.name))
    } | {id_: start_pose(at) for id_, at in pins.items()}
    del told[first := min(pins)]
    back = pins[first].inverse()
    return {id_: Relation(first, moved_start(start, back)) for id_, start in told.items()}


def relate(server: Aggregator, relations: Mapping[str, Relation]) -> None:
    """Give start poses to those that have none, once their references have a place."""
    snapshot = server.snapshot()
    told = {one.recording for one in server.store.called(snapshot.start_poses)}
    if wanted := relations.keys() - told:
        origins = align_snapshot(snapshot).origins
        starts = {
            id_: moved_start(start, origins[reference])
            for id_, (reference, start) in relations.items()
            if id_ in wanted and reference in origins
        }
        server.relocate(snapshot.anchor, {**snapshot.start_poses, **starts})


def _called(store: Store, name: str, outcome: Outcome) -> Contributor:
    """The recording that a name means. Of a device's several, that is the one kept aside."""
    found = [one for one in store.called([name]) if one.scans]
    aside = {one.recording for one in outcome.unplaced}
    found = [one for one in found if one.recording in aside] or found
    if len(found) > 1:
        ids = ", ".join(one.recording for one in found)
        raise CorrectionError(f"{name} made several recordings; name one of {ids}")
    if not found:
        names = ", ".join(sorted({one.name for one in store.contributors() if one.scans}))
        raise CorrectionError(f"no contributor is called {name!r:.40}; the survey has {names}")
    return found[0]


def _parsed(pose: str) -> StartPose:
    try:
        (start,) = parse_start_poses(f"it={pose}").values()
    except ValueError:
        raise CorrectionError(f"{pose!r:.40} is no pose; {_USAGE}") from None
    return start


def _best_candidate(one: Contributor, outcome: Outcome) -> StartPose:
    aside = next((own for own in outcome.unplaced if own.recording == one.recording), None)
    if not (aside and aside.candidates):
        state = "fits nowhere by itself" if aside and len(aside.faces) else "has a place already"
        raise CorrectionError(f"{one.name} {state}; say where its origin lies, as X,Y,HEADING")
    return start_pose(Origin(aside.candidates[0].pose, aside.candidates[0].z))


def _elevation(plan: Plan, level: int) -> float:
    heights = storey_heights(plan)
    if not 0 <= level + 1 < len(heights):
        top = len(heights) - 2
        raise CorrectionError(f"the storey must be from -1, a new lowest, to {top}, a new highest")
    return heights[level + 1]
