import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.wire import report_file
from comnsense_ros.core.wire.report_file import SIGNATURE, pack_file, unpack_file

STATS = DeviceStats("", frames=7, cpu_s=0.5, calibration={"scale": 1.0})
WHOLE = pack_file(STATS, [b"first", b"second"])


def packed(*records):
    body = b"".join(len(one).to_bytes(4, "little") + one for one in records)
    return SIGNATURE + b"\x01" + zlib.compress(body)


@given(st.lists(st.binary(max_size=50), max_size=5))
def test_what_is_packed_is_unpacked(reports):
    assert unpack_file(pack_file(STATS, reports)) == (STATS, reports)


def test_a_file_that_is_cut_anywhere_is_refused():
    for size in range(len(SIGNATURE), len(WHOLE)):
        with pytest.raises(ReportError, match="cut short"):
            unpack_file(WHOLE[:size])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: SIGNATURE + b"\x02", "newer format 2"),
        (lambda: packed(b"{}", bytes(report_file.MAX_BYTES)), "may hold"),
        (lambda: packed(b"{}", *[b""] * (report_file.MAX_REPORTS + 1)), "may hold"),
        (lambda: packed(b"[" * 10_000), "damaged"),
        (lambda: packed(b"7"), "damaged"),
    ],
)
def test_a_file_past_a_limit_is_refused(data, cause):
    with pytest.raises(ReportError, match=cause):
        unpack_file(data())


def test_figures_that_make_no_sense_or_are_unknown_are_ignored():
    figures = b'{"frames": "<b>", "cpu_s": NaN, "points": 3, "bytes_up": -1, "later": 1, "name": 5}'
    assert unpack_file(packed(figures))[0] == DeviceStats("", points=3)
