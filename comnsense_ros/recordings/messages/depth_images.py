"""Pixels of depth images: raw (REP 118), and compressedDepth as PNG or RVL."""

from __future__ import annotations

import io
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.limits import MAX_IMAGE_PIXELS

Pixels = NDArray[np.uint16] | NDArray[np.float32]

DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
_PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
_CONFIG_HEADER = struct.Struct("<iff")
_SATURATED = 65535


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_IMAGE_PIXELS:
        raise RecordingError(
            f"an image claims {width}x{height} pixels; the limit is {MAX_IMAGE_PIXELS:,} in all"
        )


def raw_pixels(image: Any) -> Pixels:
    """Return a view of the message's data, unless padding or byte order forces a copy."""
    if image.encoding not in DEPTH_ENCODINGS:
        raise RecordingError(f"its encoding {image.encoding!r} is not depth (16UC1 or 32FC1)")
    width, height = image.width, image.height
    _check_size(width, height)
    stored = np.dtype((">" if image.is_bigendian else "<") + DEPTH_ENCODINGS[image.encoding])
    row = width * stored.itemsize
    # Some drivers leave `step` at 0 or count it in pixels; tightly packed data leaves no doubt.
    step = row if len(image.data) == row * height else image.step
    if step < row or len(image.data) < step * (height - 1) + row:
        raise RecordingError(
            f"a {width}x{height} {image.encoding} image with step {image.step} "
            f"cannot have {len(image.data)} bytes"
        )
    view = np.ndarray((height, width), stored, image.data, strides=(step, stored.itemsize))
    native = np.dtype(np.uint16 if stored.kind == "u" else np.float32)
    if stored == native and view.flags.c_contiguous and view.flags.aligned:
        return view
    with np.errstate(over="ignore", invalid="ignore"):
        pixels: Pixels = view.astype(native, order="C")
    return pixels


def is_compressed_depth(image: Any) -> bool:
    encoding = image.format.partition(";")[0].strip()
    return "compressedDepth" in image.format or (
        encoding in DEPTH_ENCODINGS and bytes(image.data[:8]) == _PNG_MAGIC
    )


def compressed_pixels(image: Any) -> Pixels:
    data = bytes(image.data)
    if not is_compressed_depth(image):
        raise RecordingError(f"its format {image.format!r} is not compressedDepth")
    if data.startswith(_PNG_MAGIC):
        return png_pixels(data)
    if len(data) < _CONFIG_HEADER.size + 8:
        raise RecordingError("a compressedDepth image is empty")
    _, quantum, offset = _CONFIG_HEADER.unpack_from(data)
    body = data[_CONFIG_HEADER.size :]
    values = _rvl_pixels(body) if "rvl" in image.format else png_pixels(body)
    if not image.format.startswith("32F"):
        return values
    with np.errstate(all="ignore"):
        inverse = values.astype(np.float32) - np.float32(offset)
        return np.where(values > 0, np.float32(quantum) / inverse, 0).astype(np.float32)


def png_pixels(data: bytes, bits: int = 16) -> NDArray[np.uint16]:
    from PIL.PngImagePlugin import PngImageFile

    if len(data) < 26 or not data.startswith(_PNG_MAGIC):
        raise RecordingError("an image is not a PNG")
    width, height, stored_bits, colour = struct.unpack_from(">IIBB", data, 16)
    _check_size(width, height)
    if (stored_bits, colour) != (bits, 0):
        raise RecordingError(f"an image is not a {bits}-bit grey PNG")
    try:
        with PngImageFile(io.BytesIO(data)) as picture:
            return np.asarray(picture).astype(np.uint16, copy=False)
    except (OSError, SyntaxError, ValueError) as error:
        raise RecordingError(f"a PNG is damaged ({error})") from error


def _rvl_pixels(data: bytes) -> NDArray[np.uint16]:
    """This is Wilson's run-length, variable-length coding: runs of zeros, then of zigzag deltas."""
    width, height = struct.unpack_from("<II", data)
    _check_size(width, height)
    numbers = _nibble_numbers(np.frombuffer(data, "<u4", len(data) // 4 - 2, 8))
    is_delta = np.zeros(len(numbers), bool)
    is_return = np.zeros(width * height, bool)
    at = pixel = 0
    while pixel < is_return.size and at + 2 <= len(numbers):
        pixel += numbers.item(at)
        run = numbers.item(at + 1)
        is_delta[at + 2 : at + 2 + run] = True
        is_return[pixel : pixel + run] = True
        at, pixel = at + 2 + run, pixel + run
    if pixel != is_return.size or at > len(numbers):
        raise RecordingError("an RVL image is damaged")
    zigzag = numbers[is_delta]
    pixels = np.zeros(is_return.size, np.uint16)
    pixels[is_return] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1)) & _SATURATED
    return pixels.reshape(height, width)


def _nibble_numbers(words: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Each nibble, from a word's top down, has three bits of a number and a 'more' bit."""
    octets = words.astype(">u4").view(np.uint8)
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if lengths.max(initial=0) > 11:
        raise RecordingError("an RVL image is damaged")
    numbers = nibbles[ends].astype(np.int64)
    for back in range(1, lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
