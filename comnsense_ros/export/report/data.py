"""What the page shows, as JSON values."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import asdict, astuple
from typing import Any

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.export.grammar_picture import followers_text
from comnsense_ros.export.measures import corners_of
from comnsense_ros.export.report.features import features_of
from comnsense_ros.export.report.frame import PageFrame
from comnsense_ros.export.report.remarks import remarks_of
from comnsense_ros.export.text import counted

Json = dict[str, Any]
EVIDENCE_DECIMALS = 2


def report_data(outcome: Outcome, traces: bool = False, frame: PageFrame | None = None) -> Json:
    """With `traces`, it tells where each person walked."""
    plan = outcome.plan
    frame = frame or PageFrame.of(plan)
    levels = plan.levels or (Level(0, 0.0),)
    return {
        "project": plan.project,
        "located": plan.location is not None,
        "surveyed": " to ".join(dict.fromkeys(plan.surveyed or ())),
        "pose": astuple(frame.pose),
        "bounds": frame.bounds(_corners(outcome)),
        "levels": [_level(outcome, level, frame, traces) for level in levels],
        "remarks": remarks_of(outcome, frame),
        "devices": _devices(outcome),
        "aside": list(outcome.aside.items()),
        "rules": _learned_rules(plan),
    }


def _corners(outcome: Outcome) -> Floats:
    corners: list[Floats] = [np.empty((0, 2))]
    for level in outcome.plan.levels:
        areas = [one.area for one in level.queries] + [one.outline for one in level.fixtures]
        corners += [corners_of(level), shapely.get_coordinates(areas)]
    if not outcome.plan.levels:
        corners += [scan.pose.apply(ring) for scan in outcome.scans for ring in scan.report.free]
    return np.concatenate(corners)


def _level(outcome: Outcome, level: Level, frame: PageFrame, traces: bool) -> Json:
    keys = set(level.scans)
    only = len(outcome.plan.levels) <= 1
    scans = [scan for scan in outcome.scans if only or scan.report.key in keys]
    steps = {scan.report.key: step for step, scan in enumerate(scans, 1)}
    guesses = {hypothesis.key: hypothesis.walls for hypothesis in outcome.hypotheses}
    devices = {scan.report.key.recording: scan.report.device for scan in outcome.scans}
    return {
        "index": level.index,
        "summary": _summary(level),
        "seen": frame.shape(level.seen_floor, EVIDENCE_DECIMALS),
        "features": list(
            features_of(level, frame, steps, {**devices, **outcome.plan.contributors})
        ),
        "scans": [_scan(scan, guesses.get(scan.report.key), frame, traces) for scan in scans],
    }


def _summary(level: Level) -> str:
    measured = [space for space in level.spaces if space.status == "measured"]
    rooms = sum(space.kind == "room" for space in measured)
    area = sum(space.outline.area for space in measured)
    inferred = len(level.spaces) - len(measured)
    return (
        f"Measured: {counted(rooms, 'room')}, {counted(len(measured) - rooms, 'hallway')}, "
        f"{area:.0f} m²." + (f" Inferred: {counted(inferred, 'space')}." if inferred else "")
    )


def _scan(scan: PlacedScan, guessed: Floats | None, frame: PageFrame, traces: bool) -> Json:
    report = scan.report
    device = scan.pose @ report.pose.inverse()
    guesses = device.apply(np.reshape([] if guessed is None else guessed, (-1, 2, 2)))
    faces = np.array([(face.start, face.end) for face in report.faces]).reshape(-1, 2, 2)
    trace = [scan.pose.apply(report.trace.reshape(-1, 2))] if traces else []
    return {
        "device": report.device,
        "number": report.key.scan + 1,
        "trace": frame.path(trace, False, EVIDENCE_DECIMALS),
        "free": frame.path(map(scan.pose.apply, report.free), True, EVIDENCE_DECIMALS),
        "faces": frame.path(scan.pose.apply(faces), False, EVIDENCE_DECIMALS),
        "hypothesis": frame.path(guesses, False, EVIDENCE_DECIMALS),
    }


def _devices(outcome: Outcome) -> list[Json]:
    """Those of earlier runs have scans but no figures."""
    scans = Counter(scan.report.device for scan in outcome.scans)
    rows = [asdict(device) | {"scans": scans[device.name]} for device in outcome.devices]
    present = {device.name for device in outcome.devices}
    return rows + [{"name": name, "scans": scans[name]} for name in scans if name not in present]


def _learned_rules(plan: Plan) -> list[Json]:
    """The rules that measured rooms bore out. Their widths stand in for their names."""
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
