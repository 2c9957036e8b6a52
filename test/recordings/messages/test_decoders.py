import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support import bags, box_room

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.bags.writing import header
from comnsense_ros.recordings.messages.cameras import Lens, lens_of, rays_of
from comnsense_ros.recordings.messages.depth_images import compressed_pixels, raw_pixels
from comnsense_ros.recordings.messages.point_clouds import decode_cloud, decode_scan
from comnsense_ros.recordings.messages.serialisation import build
from comnsense_ros.recordings.units import unit_of

HEAD = header(1_700_000_000.0, "sensor")
SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=12)
PIXELS = arrays(np.uint16, SHAPES, elements=st.just(0) | st.integers(0, 65535))
FEW = np.arange(1, 7, dtype=np.float32)


@given(PIXELS | arrays(np.float32, SHAPES), st.integers(0, 9), st.booleans())
def test_raw_depth_of_any_layout(pixels, padding, big_endian):
    encoding = "16UC1" if pixels.dtype == np.uint16 else "32FC1"
    decoded = raw_pixels(bags.image(HEAD, pixels, encoding, padding, big_endian))
    np.testing.assert_array_equal(decoded, pixels, strict=True)


@given(PIXELS, st.sampled_from(["png", "rvl"]))
def test_compressed_depth_is_lossless(pixels, codec):
    decoded = compressed_pixels(bags.compressed_depth(HEAD, pixels, codec))
    np.testing.assert_array_equal(decoded, pixels, strict=True)


@given(st.sampled_from(["png", "rvl"]), st.integers(0, 90), st.binary(max_size=6), st.booleans())
def test_damaged_compressed_depth_is_an_error_or_an_image(codec, at, noise, cut):
    message = bags.compressed_depth(HEAD, np.arange(30, dtype=np.uint16).reshape(5, 6) * 99, codec)
    data = bytes(message.data)
    data = data[:at] + noise + (b"" if cut else data[at + len(noise) :])
    try:
        assert compressed_pixels(replace(message, data=bags.octets(data))).ndim == 2
    except RecordingError as error:
        assert "image" in str(error) or "PNG" in str(error)


def test_plain_messages_are_not_copied():
    image = bags.image(HEAD, np.ones((4, 4), np.uint16), "16UC1")
    cloud = bags.cloud(HEAD, {"x": FEW, "y": FEW, "z": FEW, "rgb": FEW})
    assert np.shares_memory(raw_pixels(image), image.data)
    assert np.shares_memory(decode_cloud(cloud, 0, "").points, cloud.data)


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
    ],
    ids=["ouster", "velodyne", "hesai", "livox", "since boot"],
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


def test_headers_that_claim_too_much_are_refused():
    tiny = np.ones((2, 2), np.uint16)
    png = bytearray(bags.compressed_depth(HEAD, tiny).data)
    rvl = bags.compressed_depth(HEAD, tiny, "rvl")
    png[28:36] = struct.pack(">II", 60_000, 60_000)
    huge_rvl = bags.octets(bytes(12) + struct.pack("<III", 60_000, 60_000, 0))
    for decode in (
        lambda: raw_pixels(replace(bags.image(HEAD, tiny, "16UC1"), width=60_000, height=60_000)),
        lambda: compressed_pixels(replace(rvl, format="16UC1; compressedDepth", data=png)),
        lambda: compressed_pixels(replace(rvl, data=huge_rvl)),
        lambda: decode_cloud(
            replace(bags.cloud(HEAD, dict.fromkeys("xyz", FEW)), width=2**31), 0, ""
        ),
    ):
        with pytest.raises(RecordingError, match="the limit is"):
            decode()


def test_units_are_told_or_refused():
    near = np.linspace(1, 4, 100, dtype=np.float32)
    assert unit_of(near) == unit_of(np.r_[near, np.full(300, 1000)].astype(np.float32)) == 1
    assert unit_of(near * 1000) == 0.001
    assert unit_of(near * np.nan) is None
    for doubtful in (near.astype(np.uint16), near * 50):
        with pytest.raises(RecordingError, match="--depth-scale"):
            unit_of(doubtful)


@given(st.floats(-0.2, 0.2), st.floats(-0.03, 0.05), st.floats(-0.01, 0.01), st.floats(0, 0.2))
def test_polynomial_distortion_is_undone(k1, k2, p, k4):
    lens = Lens(
        (40.0, 40.0, 15.5, 11.5), (32, 24), "rational_polynomial", (k1, k2, p, -p, 0, k4, 0, 0)
    )
    x, y = rays_of(lens, 32, 24).transpose(2, 0, 1)
    r2 = x * x + y * y
    radial = (1 + k1 * r2 + k2 * r2**2) / (1 + k4 * r2)
    columns = 40 * (x * radial + 2 * p * x * y - p * (r2 + 2 * x * x)) + 15.5
    rows = 40 * (y * radial + p * (r2 + 2 * y * y) - 2 * p * x * y) + 11.5
    np.testing.assert_allclose([rows, columns], np.mgrid[:24, :32], atol=0.01)


def test_fisheye_distortion_is_undone():
    rays = rays_of(Lens((20.0, 20.0, 16, 12), (32, 24), "equidistant", (0.05, 0, 0, 0)), 32, 24)
    angle = np.arctan(rays[12, 30, 0])
    assert 20 * angle * (1 + 0.05 * angle**2) == pytest.approx(14, abs=0.01)


def test_binning_cropping_resizing_and_rectification():
    info = next(
        m for _, topic, m in bags.rows_of([box_room.depth(box_room.START)]) if "info" in topic
    )
    cropped = replace(info, roi=replace(info.roi, x_offset=4, y_offset=2, width=20, height=10))
    np.testing.assert_allclose(
        rays_of(lens_of(cropped, False), 20, 10), box_room.RAYS[2:12, 4:24], atol=1e-5
    )
    halved = rays_of(lens_of(info, False), 16, 12)
    np.testing.assert_allclose(halved[0, 0], box_room.RAYS[:2, :2].mean(axis=(0, 1)), atol=1e-5)
    assert lens_of(replace(info, binning_x=2, binning_y=2), False).size == (16, 12)
    assert lens_of(replace(info, d=info.d + 0.1), True).distortion == ()
    with pytest.raises(RecordingError, match="images are 32x10 but its CameraInfo is for 32x24"):
        rays_of(lens_of(info, False), 32, 10)
