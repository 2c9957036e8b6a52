"""The three stages from a trace to a hypothesis."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.model.grammar import (
    Guidance,
    Hypothesis,
    Inference,
    InferredRule,
    Placement,
    ReferenceLine,
)
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.model.trace import Motion, ScanKey, Trace
from comnsense_ros.core.settings import Settings
from comnsense_ros.grammar.chain import MarkovChain, room_widths
from comnsense_ros.grammar.footprints import Footprints
from comnsense_ros.grammar.hypothesis import derive_partitions
from comnsense_ros.grammar.lines import line_coordinates, plan_coordinates
from comnsense_ros.motion.visits import analyse

REACH = 8.0  # m from a trace within which walls are hypothesised
SHORTEST_WALL = 0.5  # m
SAME_LINE = 0.5  # m by which a reference line may shift between two plans
MAX_RECORDINGS = 4096  # whose last footprints are remembered


def _placement(key: ScanKey, guidance: Guidance) -> Placement | None:
    """Until its first report can be judged, a device is taken to share the survey's frame."""
    return guidance.placements.get(key.recording, Placement(Pose2()) if key.scan == 0 else None)


def _lines_near(points: Floats, placement: Placement, guidance: Guidance) -> list[ReferenceLine]:
    """The lines whose rows may be in reach of points in the anchor's frame."""
    if not len(points):
        return []
    (west, south), (east, north) = points.min(axis=0) - REACH, points.max(axis=0) + REACH
    return [
        line
        for line in guidance.building.reference_lines
        if line.level == placement.level
        and west - line.depth <= max(line.start[0], line.end[0])
        and east + line.depth >= min(line.start[0], line.end[0])
        and south - line.depth <= max(line.start[1], line.end[1])
        and north + line.depth >= min(line.start[1], line.end[1])
    ]


def _path(motion: Motion) -> Floats:
    parts = [segment.ends for segment in motion.segments] + [v.outline for v in motion.visits]
    return np.concatenate([np.empty((0, 2)), *parts])


def trace_of(report: Report) -> Trace:
    """A report holds its path, but not the times along it."""
    return Trace(report.key, report.pose.apply(report.trace), np.zeros(len(report.trace)))


def segment_trace(trace: Trace, guidance: Guidance, settings: Settings) -> Motion:
    lines = []
    if placement := _placement(trace.key, guidance):
        to_device = placement.pose.inverse()
        for line in _lines_near(placement.pose.apply(trace.points), placement, guidance):
            start, end = to_device.apply(line.ends)
            lines.append(replace(line, start=as_point(start), end=as_point(end)))
    largest_room = max([settings.motion.max_room_size, *room_widths(guidance.building.grammar)])
    return analyse(trace, lines, largest_room, settings.motion)


class RuleInference:
    """Remembers each recording's last footprints, since visits and units straddle scans."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.grammar
        self._footprints: dict[str, Footprints] = {}

    def infer(self, motion: Motion, guidance: Guidance) -> Inference:
        placement = _placement(motion.key, guidance)
        if not (self._settings.enabled and placement and motion.visits):
            return Inference(motion, ())
        footprints = self._recall(motion.key)
        chain = MarkovChain.of(guidance.building.grammar)
        lines = _lines_near(placement.pose.apply(_path(motion)), placement, guidance)
        rules: list[InferredRule] = []
        for visit in motion.visits:
            if rule := footprints.add(placement.pose.apply(visit.outline), lines, chain):
                low, high = rule.span
                rules = [
                    earlier
                    for earlier in rules
                    if earlier.line != rule.line or earlier.span[1] < low or earlier.span[0] > high
                ] + [rule]
        return Inference(motion, tuple(rules))

    def _recall(self, key: ScanKey) -> Footprints:
        footprints = self._footprints.pop(key.recording, None)
        if footprints is None or key.scan == 0:
            footprints = Footprints(self._settings)
        self._footprints[key.recording] = footprints
        if len(self._footprints) > MAX_RECORDINGS:
            del self._footprints[next(iter(self._footprints))]
        return footprints


def _rules_on(line: ReferenceLine, inference: Inference) -> list[InferredRule]:
    """By position, since the line may have grown since the rules were inferred."""
    rules = []
    for rule in inference.rules:
        ends = rule.line.start + np.outer(rule.span, rule.line.direction)
        (low, high), behind = line_coordinates(ends, line).T
        same_row = rule.line.direction @ line.direction > 0.9 and np.abs(behind).max() < SAME_LINE
        if same_row and high >= 0 and low <= line.length:
            rules.append(replace(rule, line=line, span=(float(low), float(high))))
    return rules


def _row_walls(
    line: ReferenceLine,
    path: Floats,
    inference: Inference,
    chain: MarkovChain,
    rng: np.random.Generator,
) -> Floats:
    """The row's front wall, and as much of its back wall and partitions as the scan could see."""
    along, behind = line_coordinates(path, line).T
    low, high = max(along.min() - REACH, 0.0), min(along.max() + REACH, line.length)
    if high - low < SHORTEST_WALL or behind.max() < -REACH or behind.min() > line.depth + REACH:
        return np.empty((0, 2, 2))
    walls = [[(low, 0.0), (high, 0.0)]]
    if np.abs(behind - line.depth).min() <= REACH:
        walls.append([(low, line.depth), (high, line.depth)])
    partitions = derive_partitions(chain, line, _rules_on(line, inference), (low, high), rng)
    walls += [[(at, 0.0), (at, line.depth)] for at in partitions if low <= at <= high]
    return plan_coordinates(walls, line)


def hypothesise(inference: Inference, guidance: Guidance, settings: Settings) -> Hypothesis:
    key = inference.motion.key
    placement = _placement(key, guidance)
    walls: list[Floats] = [np.empty((0, 2, 2))]
    if settings.grammar.enabled and placement:
        chain = MarkovChain.of(guidance.building.grammar)
        seed = (settings.grammar.seed, zlib.crc32(key.recording.encode()), key.scan)
        rng = np.random.default_rng(seed)
        path = placement.pose.apply(_path(inference.motion))
        for line in _lines_near(path, placement, guidance):
            row = _row_walls(line, path, inference, chain, rng)
            walls.append(placement.pose.inverse().apply(row))
    return Hypothesis(key, np.concatenate(walls))


def expected_walls(
    reports: Iterable[Report], guidance: Guidance, settings: Settings
) -> Iterator[Hypothesis]:
    """Run all three stages on each report that has a trace."""
    inference = RuleInference(settings)
    for report in sorted(reports, key=lambda report: report.key):
        if settings.grammar.enabled and len(report.trace):
            motion = segment_trace(trace_of(report), guidance, settings)
            yield hypothesise(inference.infer(motion, guidance), guidance, settings)
