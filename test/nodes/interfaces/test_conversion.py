from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from support.box_reports import box_report

from comnsense_ros import msg
from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.grammar import (
    Building,
    Grammar,
    Hypothesis,
    Inference,
    InferredRule,
    Placement,
    ReferenceLine,
    Rule,
)
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.trace import Motion, MotionSegment, ScanKey, Trace, Visit
from comnsense_ros.nodes.interfaces import conversion
from comnsense_ros.server.store.intake import Status

KEY = ScanKey("walk", 7)
RULE = Rule("pair", (2.4, 3.6), 0.25)
LINE = ReferenceLine((0.0, 1.0), (9.0, 1.5), 5.0, 1, (2.5, 6.0))
SEGMENT = MotionSegment((0.0, 0.5), (1.0, 2.0), 0.2, True)
INFERRED = InferredRule(RULE, 0.8, LINE, (1.0, 4.0))
PLACEMENT = Placement(Pose2(1.0, 2.0, 0.5), 1)
texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)


def through_dds(message):
    return deserialize_message(serialize_message(message), type(message))


def assert_same_as_rclpy(message_type, layout, values):
    ours = wire.to_cdr(layout, values)
    message = conversion.to_message(message_type, layout, values)
    theirs = serialize_message(message)
    # rclpy leaves alignment padding uninitialised, so only the other bytes can be compared.
    ones = {name: _all_ones(values[name], kind) for name, kind in layout.items()}
    is_data = np.frombuffer(wire.to_cdr(layout, ones), np.uint8) | np.frombuffer(ours, np.uint8)
    assert len(theirs) == len(ours) == conversion.cdr_size(message)
    assert (np.frombuffer(theirs, np.uint8) * (is_data > 0)).tobytes() == ours
    for received in deserialize_message(ours, message_type), through_dds(message):
        assert wire.to_cdr(layout, conversion.from_message(layout, received)) == ours


def _all_ones(value, kind):
    if kind in ("string", "bool"):
        return value
    array = np.asarray(value, kind.removesuffix("[]"))
    return np.frombuffer(b"\xff" * array.nbytes, array.dtype).reshape(array.shape)


@pytest.mark.parametrize("name", ["Trace", "Hypothesis", "Report", "Acknowledgement"])
def test_the_wire_layouts_name_the_fields_that_ros_generated(name):
    assert list(wire.layout_of(name)) == list(getattr(msg, name).get_fields_and_field_types())


@given(texts, texts, st.integers(0, 4))
def test_reports_are_stored_as_rclpy_would_send_them(recording, device, faces):
    report = box_report(recording, device=device)
    report = replace(report, faces=report.faces[:faces], free=report.free[:faces])
    assert_same_as_rclpy(msg.Report, wire.REPORT, wire.pack_report(report))


@given(texts, st.integers(0, 5))
def test_traces_and_hypotheses_are_counted_as_rclpy_would_send_them(recording, count):
    key, walls = ScanKey(recording, count), np.arange(4.0 * count).reshape(-1, 2, 2)
    trace = Trace(key, walls[:, 0], np.arange(float(count)))
    assert_same_as_rclpy(msg.Trace, wire.TRACE, wire.pack_trace(trace, recording))
    hypothesis = wire.pack_hypothesis(Hypothesis(key, walls))
    assert_same_as_rclpy(msg.Hypothesis, wire.HYPOTHESIS, hypothesis)


def test_the_small_messages_are_counted_at_their_real_size():
    status = msg.DeviceStatus(name="device_1", recording="x" * 11)
    answer = msg.Acknowledgement(recording="x" * 11)
    for message, size in (status, 102), (answer, 41):
        assert conversion.cdr_size(message) == len(serialize_message(message)) == size


def test_the_small_messages_hold_what_the_stages_know():
    assert {key.name for key in fields(DeviceStats)} <= set(wire.layout_of("DeviceStatus"))
    assert all(getattr(msg.Acknowledgement, status.name) == status for status in Status)


@pytest.mark.parametrize("example", [RULE, LINE, SEGMENT, INFERRED, PLACEMENT])
def test_the_examples_leave_no_field_at_its_default(example):
    assert all(getattr(example, key.name) != key.default for key in fields(example))


def test_guidance_survives_the_graph():
    grammar = Grammar((RULE, Rule("one", (3.0,), 0.75)), {"pair": {"one": 0.9, "pair": 0.1}})
    for sent in Building(grammar, (LINE,)), Building(grammar):
        message = conversion.building_to_message(sent)
        assert conversion.building_from_message(through_dds(message)) == sent
    message = conversion.placements_to_message({"a": PLACEMENT}, "map", [0.0, 3.0])
    assert conversion.placements_from_message(through_dds(message)) == {"a": PLACEMENT}


@pytest.mark.parametrize("count", [0, 2])
def test_an_inference_survives_the_graph(count):
    visits = tuple(Visit(np.arange(6.0 + 2 * more).reshape(-1, 2)) for more in range(count))
    sent = Inference(Motion(KEY, (SEGMENT,) * count, visits), (INFERRED,) * count)
    motion = conversion.motion_to_message(sent.motion, "walker", msg.Building())
    got = conversion.inference_from_message(
        through_dds(conversion.inference_to_message(sent, motion))
    )
    assert (got.rules, got.motion.key) == (sent.rules, KEY)
    assert got.motion.segments == sent.motion.segments
    assert [v.outline.tolist() for v in got.motion.visits] == [v.outline.tolist() for v in visits]
