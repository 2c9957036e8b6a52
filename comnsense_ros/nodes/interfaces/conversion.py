"""Value types to ROS messages and back."""

from __future__ import annotations

import array
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from comnsense_ros import msg
from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Floats, Point, Pose2, as_point
from comnsense_ros.core.model.grammar import (
    Building,
    Grammar,
    Inference,
    InferredRule,
    Placement,
    ReferenceLine,
    Rule,
)
from comnsense_ros.core.model.trace import Motion, MotionSegment, ScanKey, Visit


def sequence(values: ArrayLike, dtype: Any = np.float64) -> array.array[Any]:
    """Fill a message's array field with no Python for each value."""
    flat = np.asarray(values, dtype)
    return array.array(flat.dtype.char, flat.tobytes())


def to_message(message_type: Any, layout: wire.Layout, fields: wire.Fields) -> Any:
    return message_type(
        **{
            name: sequence(fields[name], kind[:-2]) if kind.endswith("[]") else fields[name]
            for name, kind in layout.items()
        }
    )


def from_message(layout: wire.Layout, message: Any) -> wire.Fields:
    values = {name: getattr(message, name) for name in layout}
    return {k: np.asarray(v) if isinstance(v, array.array) else v for k, v in values.items()}


def cdr_size(message: Any) -> int:
    layout = wire.layout_of(type(message).__name__)
    return len(wire.to_cdr(layout, from_message(layout, message)))


def _points(values: ArrayLike) -> Floats:
    return np.asarray(values, np.float64).reshape(-1, 2)


def _ends(values: ArrayLike) -> tuple[Point, Point]:
    start, end = _points(values)
    return as_point(start), as_point(end)


def motion_to_message(motion: Motion, device: str, building: Any) -> Any:
    outlines = [visit.outline for visit in motion.visits]
    return msg.Motion(
        **motion.key._asdict(),
        device=device,
        building=building,
        segment_ends=sequence([segment.ends for segment in motion.segments]),
        segment_speeds=sequence([segment.speed for segment in motion.segments]),
        segment_in_room=[bool(segment.in_room) for segment in motion.segments],
        visit_sizes=sequence([len(outline) for outline in outlines], np.uint32),
        visit_points=sequence(np.concatenate([np.empty((0, 2)), *outlines])),
    )


def motion_from_message(message: Any) -> Motion:
    ends = np.reshape(message.segment_ends, (-1, 4))
    rows = zip(ends, message.segment_speeds, message.segment_in_room, strict=True)
    outlines = np.split(_points(message.visit_points), np.cumsum(message.visit_sizes, dtype=int))
    return Motion(
        ScanKey(message.recording, message.scan),
        tuple(MotionSegment(*_ends(row), speed, in_room) for row, speed, in_room in rows),
        tuple(Visit(outline) for outline in outlines[:-1]),
    )


def _rule_to_message(rule: Rule, transitions: Mapping[str, float]) -> Any:
    return msg.Rule(
        name=rule.name,
        widths=sequence(rule.widths),
        prior=float(rule.prior),
        followers=list(transitions),
        transitions=sequence(list(transitions.values())),
    )


def _rule_from_message(message: Any) -> Rule:
    return Rule(message.name, tuple(message.widths), message.prior)


def _line_to_message(line: ReferenceLine) -> Any:
    return msg.ReferenceLine(
        ends=line.ends.astype(np.float64).ravel(),
        depth=float(line.depth),
        level=int(line.level),
        partitions=sequence(line.partitions),
    )


def _line_from_message(message: Any) -> ReferenceLine:
    partitions = tuple(message.partitions)
    return ReferenceLine(*_ends(message.ends), message.depth, message.level, partitions)


def inference_to_message(inference: Inference, motion: Any) -> Any:
    rules = [
        msg.InferredRule(
            rule=_rule_to_message(one.rule, {}),
            probability=float(one.probability),
            line=_line_to_message(one.line),
            span=np.array(one.span, np.float64),
        )
        for one in inference.rules
    ]
    return msg.Inference(motion=motion, rules=rules)


def inference_from_message(message: Any) -> Inference:
    rules = (
        InferredRule(
            _rule_from_message(one.rule),
            one.probability,
            _line_from_message(one.line),
            as_point(one.span),
        )
        for one in message.rules
    )
    return Inference(motion_from_message(message.motion), tuple(rules))


def building_to_message(building: Building) -> Any:
    grammar = building.grammar
    return msg.Building(
        rules=[_rule_to_message(r, grammar.transitions.get(r.name, {})) for r in grammar.rules],
        reference_lines=[_line_to_message(line) for line in building.reference_lines],
    )


def building_from_message(message: Any) -> Building:
    transitions = {
        rule.name: dict(zip(rule.followers, rule.transitions, strict=True))
        for rule in message.rules
        if rule.followers
    }
    grammar = Grammar(tuple(map(_rule_from_message, message.rules)), transitions)
    return Building(grammar, tuple(map(_line_from_message, message.reference_lines)))


def placements_to_message(
    placements: Mapping[str, Placement], frame_id: str, elevations: Sequence[float]
) -> Any:
    return msg.Guidance(
        frame_id=frame_id,
        elevations=sequence(elevations),
        recordings=list(placements),
        poses=sequence([(one.pose.x, one.pose.y, one.pose.yaw) for one in placements.values()]),
        levels=sequence([one.level for one in placements.values()], np.int32),
    )


def placements_from_message(message: Any) -> dict[str, Placement]:
    poses = np.reshape(message.poses, (-1, 3)).tolist()
    placed = zip(message.recordings, poses, message.levels, strict=True)
    return {recording: Placement(Pose2(*pose), level) for recording, pose, level in placed}
