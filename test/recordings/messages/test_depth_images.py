import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support import bags

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.bags.writing import header
from comnsense_ros.recordings.messages.depth_images import compressed_pixels, raw_pixels
from comnsense_ros.recordings.messages.point_clouds import decode_cloud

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
