"""What the page shows, as JSON values."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, astuple

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.export.grammar_picture import followers_text
from comnsense_ros.export.measures import corners_of
from comnsense_ros.export.parts import Part, Piece, part, separated
from comnsense_ros.export.report.features import features_of
from comnsense_ros.export.report.frame import Json, PageFrame
from comnsense_ros.export.report.remarks import correction_remark, remarks_of
from comnsense_ros.export.text import counted

EVIDENCE_DECIMALS = 2
PARTED = ("levels", "evidence", "traces", "hypotheses")


def report_data(outcome: Outcome, traces: bool = False, frame: PageFrame | None = None) -> Json:
    """With `traces`, it tells where each person walked. `PARTED` lists hold a `Part` a storey."""
    plan = outcome.plan
    frame = frame or PageFrame.of(plan)
    storeys = [_storey(outcome, level, frame, traces) for level in plan.levels or (Level(0, 0.0),)]
    spaces = (space for level in plan.levels for space in level.spaces)
    return {
        "project": plan.project,
        "located": plan.location is not None,
        "surveyed": " to ".join(dict.fromkeys(plan.surveyed or ())),
        "pose": astuple(frame.pose),
        "bounds": frame.bounds(_corners(outcome)),
        **dict(zip(PARTED, map(list, zip(*storeys, strict=True)), strict=True)),
        "names": [
            {"id": one.id, "name": one.name or "", "edited": one.edited}
            for one in spaces
            if one.name or one.edited
        ],
        "corrections": [correction_remark(one, frame) for one in reversed(outcome.corrections)],
        "devices": _devices(outcome),
        "aside": list(outcome.aside.items()),
        "rules": _learned_rules(plan),
    }


def json_parts(data: Json) -> Iterator[Piece]:
    for count, (name, value) in enumerate(data.items()):
        yield f'{"," if count else "{"}"{name}":'
        if name in PARTED:
            items = (one if isinstance(one, Part) else json_text(one) for one in value)
            yield from ("[", *separated(",", items), "]")
        else:
            yield json_text(value)
    yield "}"


def json_text(value: object) -> str:
    """Compact JSON that cannot end the script element that holds it."""
    text = json.dumps(value, separators=(",", ":"), default=lambda number: number.item())
    return text.replace("<", "\\u003c")


def _corners(outcome: Outcome) -> Floats:
    corners: list[Floats] = [np.empty((0, 2))]
    for level in outcome.plan.levels:
        areas = [one.area for one in level.queries] + [one.outline for one in level.fixtures]
        corners += [corners_of(level), shapely.get_coordinates(areas)]
    if not outcome.plan.levels:
        corners += [scan.pose.apply(ring) for scan in outcome.scans for ring in scan.report.free]
    return np.concatenate(corners)


def _storey(outcome: Outcome, level: Level, frame: PageFrame, traces: bool) -> tuple[Part, ...]:
    """A level's parts, in the order of `PARTED`."""
    own, only = set(level.scans), len(outcome.plan.levels) <= 1
    scans = [scan for scan in outcome.scans if only or scan.report.key in own]
    steps = {scan.report.key: step for step, scan in enumerate(scans, 1)}
    devices = {scan.report.key.recording: scan.report.device for scan in scans}
    checks = [one for one in outcome.checks if one.level == level.index]
    changes = [one for one in outcome.changes if one.level == level.index]
    guesses = {one.key: one.walls for one in outcome.hypotheses if one.key in steps}
    strays = [scan.pose for scan in scans if scan.report.key not in own]

    def drawn() -> str:
        features = features_of(level, frame, steps, {**devices, **outcome.plan.contributors})
        remarks = remarks_of(level, checks, changes, frame)
        members = {"summary": _summary(level), "features": list(features), "remarks": remarks}
        return json_text({"index": level.index, **members})

    def seen() -> str:
        floor = frame.shape(level.seen_floor, EVIDENCE_DECIMALS)
        return json_text({"seen": floor, "scans": [_scan(one, frame) for one in scans]})

    def walked() -> str:
        paths = (scan.pose.apply(scan.report.trace.reshape(-1, 2)) for scan in scans if traces)
        return json_text([frame.path([one], False, EVIDENCE_DECIMALS) for one in paths])

    def guessed() -> str:
        return json_text([_hypothesis(one, guesses.get(one.report.key), frame) for one in scans])

    (evidence, shape), inputs = level.revision, (frame.pose, list(map(tuple, steps)), strays)
    return (
        part(drawn, shape, inputs, len(checks), len(changes)),
        part(seen, evidence, inputs),
        part(walked, evidence, inputs, traces),
        part(guessed, evidence, inputs, [(k, walls.tolist()) for k, walls in guesses.items()]),
    )


def _summary(level: Level) -> str:
    measured = [space for space in level.spaces if space.status == "measured"]
    rooms = sum(space.kind == "room" for space in measured)
    area = sum(space.outline.area for space in measured)
    inferred = len(level.spaces) - len(measured)
    return (
        f"Measured: {counted(rooms, 'room')}, {counted(len(measured) - rooms, 'hallway')}, "
        f"{area:.0f} m²." + (f" Inferred: {counted(inferred, 'space')}." if inferred else "")
    )


def _scan(scan: PlacedScan, frame: PageFrame) -> Json:
    report = scan.report
    return {
        "device": report.device,
        "number": report.key.scan + 1,
        "free": frame.path(map(scan.pose.apply, report.free), True, EVIDENCE_DECIMALS),
        "faces": frame.path(scan.pose.apply(report.face_ends), False, EVIDENCE_DECIMALS),
    }


def _hypothesis(scan: PlacedScan, walls: Floats | None, frame: PageFrame) -> str:
    if walls is None:
        return ""
    device = scan.pose @ scan.report.pose.inverse()
    return frame.path(device.apply(np.reshape(walls, (-1, 2, 2))), False, EVIDENCE_DECIMALS)


def _devices(outcome: Outcome) -> list[Json]:
    """A row for each device. One of an earlier run has a count of scans, but no figures."""
    scans = Counter(scan.report.device for scan in outcome.scans)
    rows = [asdict(device) | {"scans": scans[device.name]} for device in outcome.devices]
    present = {device.name for device in outcome.devices}
    return rows + [{"name": name, "scans": scans[name]} for name in scans if name not in present]


def _learned_rules(plan: Plan) -> list[Json]:
    """The grammar's rules that measured rooms confirm, named by their widths."""
    if not plan.grammar:
        return []
    rules, counts = plan.grammar.rules, plan.grammar.counts
    names = {rule.name: " + ".join(f"{w:.2f}" for w in rule.widths) + " m" for rule in rules}
    by_width = Grammar(
        tuple(Rule(names[rule.name], rule.widths, rule.prior) for rule in rules),
        {
            names[name]: {names[following]: share for following, share in row.items()}
            for name, row in plan.grammar.transitions.items()
        },
    )
    total = math.fsum(rule.prior for rule in rules) or 1.0
    rows: list[Json] = [
        {
            "widths": rule.widths,
            "count": counts[rule.name],
            "share": rule.prior / total,
            "followers": followers_text(by_width, shown)
            if by_width.transitions.get(shown.name)
            else "",
        }
        for rule, shown in zip(rules, by_width.rules, strict=True)
        if counts.get(rule.name)
    ]
    return sorted(rows, key=lambda row: -row["count"])
