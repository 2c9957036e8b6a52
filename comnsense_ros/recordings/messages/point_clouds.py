"""Points of PointCloud2, LaserScan and MultiEchoLaserScan messages."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.model.frames import Cloud, LaserSweep
from comnsense_ros.recordings.limits import MAX_POINTS_A_FRAME

_FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), 1))
_TIME_FIELDS = ("t", "time", "timestamp", "time_stamp", "offset_time", "time_offset")
_LONGEST_SWEEP = 1.0
_FLOAT32_REACH = 2000.0


def decode_cloud(message: Any, stamp: float, frame_id: str) -> Cloud:
    """`is_dense` is not trusted, and the points view the message's data where they can."""
    count = message.width * message.height
    if count > MAX_POINTS_A_FRAME:
        raise RecordingError(
            f"a cloud claims {count:,} points; the limit is {MAX_POINTS_A_FRAME:,} a frame"
        )
    if count == 0:
        return Cloud(stamp, frame_id, np.empty((0, 3), np.float32))
    fields = {field.name.lower(): field for field in message.fields}
    if not fields.keys() >= {"x", "y", "z"}:
        raise RecordingError(f"its clouds have no x, y and z, only {', '.join(fields) or 'bytes'}")
    x, y, z = (_column(message, fields[axis]) for axis in "xyz")
    offsets = [fields[axis].offset - fields["x"].offset for axis in "xyz"]
    origin = np.zeros(3)
    if x.dtype == y.dtype == z.dtype == np.float32 and offsets == [0, 4, 8] and x.flags.aligned:
        shape, strides = (*x.shape, 3), (*x.strides, 4)
        points = np.ndarray(shape, np.float32, message.data, fields["x"].offset, strides)
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            wide = np.stack([x, y, z], axis=-1).reshape(-1, 3)
            if wide.dtype.itemsize == 8:
                origin = _far_origin(wide)
                wide = np.where(wide.any(axis=1, keepdims=True), wide - origin, np.nan)
            points = wide.astype(np.float32)
    clocks = (fields[name] for name in _TIME_FIELDS if name in fields)
    timed = next((field for field in clocks if field.datatype in _FIELD_TYPES), None)
    times = None if timed is None else _point_times(_column(message, timed).ravel(), stamp)
    shift = (float(origin[0]), float(origin[1]), float(origin[2]))
    return Cloud(stamp, frame_id, points.reshape(-1, 3), times, origin=shift)


def _column(message: Any, field: Any) -> NDArray[Any]:
    if field.datatype not in _FIELD_TYPES:
        raise RecordingError(f"the cloud field {field.name!r} has no type {field.datatype}")
    stored = np.dtype((">" if message.is_bigendian else "<") + _FIELD_TYPES[field.datatype])
    width, height, step = message.width, message.height, message.point_step
    row = width * step
    row_step = row if height == 1 or len(message.data) == row * height else message.row_step
    fits = row_step >= row and len(message.data) >= row_step * (height - 1) + row
    if not fits or field.offset + stored.itemsize > step:
        raise RecordingError(
            f"a cloud of {width}x{height} points of {step} bytes, with {field.name!r} at byte "
            f"{field.offset}, does not fit its {len(message.data)} bytes"
        )
    return np.ndarray((height, width), stored, message.data, field.offset, (row_step, step))


def _far_origin(points: NDArray[Any]) -> NDArray[np.float64]:
    sample = points[:: len(points) // 100 + 1]
    sample = sample[np.isfinite(sample).all(axis=1) & sample.any(axis=1)]
    middle = np.median(sample, axis=0).round() if len(sample) else np.zeros(3)
    # A cloud in millimetres is also far from its origin, but as wide as it is far.
    width = np.ptp(sample, axis=0).max() if len(sample) else 0.0
    return middle if np.abs(middle).max() > max(_FLOAT32_REACH, 10 * width) else np.zeros(3)


def _point_times(values: NDArray[Any], stamp: float) -> NDArray[np.float32] | None:
    """Each point's seconds after the stamp, whatever unit and epoch its driver uses."""
    first, last = float(values.min()), float(values.max())
    if not np.isfinite(last - first) or first == last:
        return None
    units = (1.0, 1e-3, 1e-6, 1e-9) if values.dtype.kind == "f" else (1e-3, 1e-6, 1e-9)
    unit = next((unit for unit in units if (last - first) * unit < _LONGEST_SWEEP / 2), None)
    if unit is None:
        return None
    start = next((s for s in (0.0, stamp) if abs(first * unit - s) < _LONGEST_SWEEP), first * unit)
    return (values.astype(np.float64) * unit - start).astype(np.float32)


def decode_scan(message: Any, stamp: float, frame_id: str) -> LaserSweep:
    ranges = message.ranges
    if len(ranges) and hasattr(ranges[0], "echoes"):  # the first echo counts, as in Cartographer
        ranges = [beam.echoes[0] if len(beam.echoes) else np.nan for beam in ranges]
    ranges = np.asarray(ranges, np.float32)
    count = len(ranges)
    if count > MAX_POINTS_A_FRAME:
        raise RecordingError(f"a scan has {count:,} beams; the limit is {MAX_POINTS_A_FRAME:,}")
    step = message.angle_increment or (message.angle_max - message.angle_min) / max(count - 1, 1)
    if count and not (step and np.isfinite(step + message.angle_min)):
        raise RecordingError("a scan does not say at which angles its beams lie")
    # Many drivers report 'nothing there' as range_max itself.
    returned = (ranges > max(message.range_min, 0.0)) & (ranges < (message.range_max or np.inf))
    lengths = np.where(returned, ranges, np.float32(np.nan))
    points = lengths[:, None] * _beams(count, message.angle_min, step)
    times = None
    if 0 < abs(message.time_increment) * count < _LONGEST_SWEEP:
        times = np.arange(count, dtype=np.float32) * np.float32(message.time_increment)
    return LaserSweep(stamp, frame_id, points, times)


@lru_cache(maxsize=8)
def _beams(count: int, first: float, step: float) -> NDArray[np.float32]:
    angles = first + step * np.arange(count)
    return np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1).astype(np.float32)
