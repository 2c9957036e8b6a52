from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import bags

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.bags.writing import header
from comnsense_ros.recordings.messages.point_clouds import decode_cloud, decode_scan
from comnsense_ros.recordings.messages.serialisation import build

HEAD = header(1_700_000_000.0, "sensor")
FEW = np.arange(1, 7, dtype=np.float32)


@given(
    points=arrays(np.float32, (6, 3), elements=st.floats(0.125, 99, width=32) | st.just(np.nan)),
    order=st.permutations(["x", "y", "z", "ring", "intensity"]),
    kind=st.sampled_from([np.float32, np.float64]),
    layout=st.tuples(
        st.booleans(), st.integers(0, 5), st.sampled_from([1, 2, 6]), st.integers(0, 7)
    ),
)
def test_clouds_of_any_layout(points, order, kind, layout):
    columns = dict(zip("xyz", points.T.astype(kind), strict=True))
    columns |= {"ring": np.ones(6, np.uint8), "intensity": FEW}
    message = bags.cloud(HEAD, {name: columns[name] for name in order}, *layout)
    np.testing.assert_array_equal(decode_cloud(message, 0, "").points, points, strict=True)


@given(st.sampled_from(["width", "height", "point_step", "row_step"]), st.integers(0, 2**32 - 1))
def test_a_cloud_with_a_wrong_size_is_an_error_or_within_its_data(field, value):
    message = replace(bags.cloud(HEAD, dict.fromkeys("xyz", FEW), height=2), **{field: value})
    try:
        assert len(decode_cloud(message, 0, "").points) <= 6
    except RecordingError as error:
        assert "cloud" in str(error)


SECONDS = np.linspace(0, 0.1, 6)


@pytest.mark.parametrize(
    ("name", "values", "first"),
    [
        ("t", (SECONDS * 1e9).round().astype(np.uint32), 0),
        ("time", (SECONDS - 0.1).astype(np.float32), -0.1),
        ("timestamp", SECONDS + 1_700_000_000, 0),
        ("timestamp", (SECONDS + 1_700_000_000) * 1e9, 0),
        ("timestamp", SECONDS + 5000, 0),
        ("timestamp", (SECONDS * 1e9).astype(np.uint64) + np.uint64(17 * 10**17), 0),
        ("t", ((SECONDS - 0.1) * 1e9).astype(np.int64), -0.1),
    ],
    ids=["ouster", "velodyne", "hesai", "livox", "since boot", "uint64", "int64"],
)
def test_point_times_of_each_driver(name, values, first):
    message = bags.cloud(HEAD, {**dict.fromkeys("xyz", FEW), name: values})
    times = decode_cloud(message, 1_700_000_000.0, "").times
    np.testing.assert_allclose(times, SECONDS + first, atol=1e-5)


def test_a_scan_keeps_only_returns_within_its_limits():
    ranges = np.array([1, np.inf, np.nan, 0, -np.inf, 0.05, 30, 81.9, 2], np.float32)
    layout = 0.0, -np.pi / 2, -np.pi / 16, 0.0, 0.0, 0.1, 30.0
    scan = build("sensor_msgs/msg/LaserScan", HEAD, *layout, ranges, ranges[:0])
    points = decode_scan(scan, 0, "").points
    assert np.isnan(points[1:-1]).all()
    np.testing.assert_allclose(points[[0, -1]], [[1, 0, 0], [0, -2, 0]], atol=1e-6)


def test_a_time_field_of_an_unknown_type_costs_only_the_times():
    message = bags.cloud(HEAD, dict.fromkeys("xyzt", FEW))
    message.fields[-1].datatype = 99
    cloud = decode_cloud(message, 0, "")
    assert (cloud.points[:, 0].tolist(), cloud.times) == (FEW.tolist(), None)
