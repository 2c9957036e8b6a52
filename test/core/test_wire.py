import contextlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.box_reports import box_report

from comnsense_ros.core import wire
from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, StepSigma, Verdict
from comnsense_ros.core.model.trace import ScanKey, Trace

points = st.tuples(st.floats(-60, 60), st.floats(-60, 60))
faces = st.builds(
    Face,
    points,
    points,
    low=st.floats(0, 3.2),
    high=st.floats(0, 3.2),
    support=st.integers(1, 10**6),
    sigma=st.floats(0, 0.2),
    quality=st.floats(0, 1),
    verdict=st.sampled_from(Verdict),
    overlooked=st.booleans(),
)
openings = st.builds(Opening, points, points, st.sampled_from(OpeningKind), st.booleans())
rings = st.lists(points, min_size=3, max_size=6).map(np.array)


@given(st.lists(faces, max_size=4), st.lists(openings, max_size=3), st.lists(rings, max_size=3))
def test_a_report_survives_the_link_to_the_millimetre(own_faces, own_openings, free):
    sent = replace(
        box_report(device="Zoë"),
        pose=Pose2(5.1e6, -3.3e5, 1.0),
        faces=tuple(own_faces),
        openings=tuple(own_openings),
        free=tuple(free),
    )
    got = wire.decode_report(wire.encode_report(sent))
    assert (got.key, got.device, got.pose) == (sent.key, sent.device, sent.pose)
    for before, after in zip(sent.faces, got.faces, strict=True):
        assert after.ends == pytest.approx(before.ends, abs=0.0011)
        assert (after.low, after.high) == pytest.approx((before.low, before.high), abs=0.026)
        assert after.support == pytest.approx(before.support, rel=0.06, abs=1)
        assert (after.verdict, after.overlooked) == (before.verdict, before.overlooked)
    assert [(o.kind, o.lintel) for o in got.openings] == [(o.kind, o.lintel) for o in own_openings]
    for before, after in zip(sent.free, got.free, strict=True):
        assert after == pytest.approx(before, abs=0.0051)


@given(st.sets(st.tuples(st.integers(-600, 600), st.integers(-600, 600)), max_size=40))
def test_obstacle_cells_survive_the_link(cells):
    centres = (np.reshape(sorted(cells), (-1, 2)) + 0.5) / 10
    got = wire.decode_report(wire.encode_report(replace(box_report(), obstacles=centres)))
    assert {tuple(cell) for cell in np.floor(got.obstacles * 10).astype(int).tolist()} == cells


def test_times_uncertainties_and_heights_survive_the_link_and_may_be_missing():
    window = Opening((0, 0), (1, 0), OpeningKind.WINDOW, sill=0.9)
    sent = replace(
        box_report(),
        openings=(window,),
        captured=1.7e9,
        step_sigma=StepSigma(0.5, 0.25),
        agreement=0.75,
        ceiling=np.array([(1.0, -1.0, 2.71)]),
        trace_heights=np.array([0.0, 0.4, 0.8]),
    )
    got, plain = (wire.decode_report(wire.encode_report(one)) for one in (sent, box_report()))
    assert (got.captured, got.step_sigma, got.agreement) == (1.7e9, (0.5, 0.25), 0.75)
    assert (got.openings[0].sill, got.openings[0].head) == (pytest.approx(0.9), None)
    assert got.ceiling == pytest.approx(sent.ceiling)
    assert got.trace_heights == pytest.approx(sent.trace_heights)
    assert (plain.captured, plain.step_sigma, plain.agreement) == (None, None, None)


def test_a_report_of_a_newer_format_is_refused_by_its_number():
    newer = wire.to_cdr(wire.REPORT, {**wire.pack_report(box_report()), "format_version": 3})
    with pytest.raises(ReportError, match="has format 3"):
        wire.decode_report(newer)


@given(st.data())
def test_damaged_bytes_give_a_report_or_a_report_error(data):
    whole = bytearray(wire.encode_report(replace(box_report(), obstacles=np.eye(2))))
    with pytest.raises(ReportError):
        wire.decode_report(bytes(whole[: data.draw(st.integers(0, len(whole) - 1))]))
    whole[data.draw(st.integers(0, len(whole) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(ReportError):
        assert len(wire.decode_report(bytes(whole)).faces) == 4


@pytest.mark.parametrize("x", [np.nan, 66.0])
def test_a_face_that_does_not_fit_is_refused_and_not_wrapped_round(x):
    report = box_report()
    with pytest.raises(ReportError, match="too far"):
        wire.encode_report(replace(report, faces=(replace(report.faces[0], end=(x, 0.0)),)))


def test_traces_and_hypotheses_keep_centimetres_far_from_the_origin():
    key, path = ScanKey("walk", 3), np.array([(0, 0), (1.23, 0), (1.23, 4.56), (9, 9)]) + 5e6
    sent = wire.pack_trace(Trace(key, path, np.array([70, 71.5, 80, 99.9])), "walker")
    trace = wire.unpack_trace(sent)
    assert trace.points == pytest.approx(path, abs=0.021, rel=0)
    assert trace.times == pytest.approx([0, 1.5, 10, 29.9], abs=0.13)
    guess = wire.unpack_hypothesis(wire.pack_hypothesis(Hypothesis(key, path.reshape(2, 2, 2))))
    assert guess.key == key
    assert guess.walls.reshape(4, 2) == pytest.approx(path, abs=0.021, rel=0)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"points": np.zeros(3)}, "whole rows"),
        ({"points": np.zeros(0), "durations": []}, "needs a point"),
        ({"points": np.zeros(9000)}, "more than 2,000 points"),
        ({"points": np.tile([-127, 0, 127, 0], 2), "step": 255}, "longer than 1,000 m"),
    ],
)
def test_an_absurd_trace_is_refused(changes, cause):
    sound = wire.pack_trace(Trace(ScanKey("walk", 0), np.zeros((4, 2)), np.arange(4.0)), "walker")
    with pytest.raises(ReportError, match=cause):
        wire.unpack_trace({**sound, **changes})
