"""LAS and LAZ files, read by laspy in the units of their coordinate system."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.recordings.clouds.formats.cloud_file import (
    PIECE,
    SAMPLE,
    CloudFile,
    check_count,
    head_of,
)

_SIZES = struct.Struct("<96xIIxH")
_RECORD_HEADER = 54
_EXTENDED_RECORD_HEADER = 60
_SAMPLED_STRETCHES = 40
_LINEAR_UNIT_KEY, _VERTICAL_UNIT_KEY = 3076, 4099  # of GeoTIFF
_EPSG_UNITS = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}


def read_las(path: Path) -> CloudFile:
    with _opened(path) as reader:
        check_count(count := reader.header.point_count)
        unit, height_unit = _units(reader.header)
        stretch = np.array([1, 1, height_unit / unit if unit and height_unit else 1])
        sample = [np.empty((0, 3))]
        for start in range(0, count, max(count // _SAMPLED_STRETCHES, 1)):
            reader.seek(start)
            sample.append(_positions(reader.read_points(SAMPLE // _SAMPLED_STRETCHES)) * stretch)

    def pieces(_unit: float) -> Iterator[Floats]:
        missing = count
        with _opened(path) as reader:
            size = min(PIECE, 2**27 // reader.header.point_format.size)
            for piece in reader.chunk_iterator(size):
                missing -= len(piece)
                yield _positions(piece) * stretch
        if missing:
            raise RecordingError(f"is cut short by {missing:,} points; export it again")

    return CloudFile(np.concatenate(sample), pieces, unit)


def _positions(records: Any) -> Floats:
    return np.column_stack([records.x, records.y, records.z])


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import laspy

    # laspy believes a header that claims billions of records, and reads on past the file's end.
    head, size = head_of(path).ljust(_SIZES.size, b"\xff"), path.stat().st_size
    points_at, records, point_bytes = _SIZES.unpack_from(head)
    if not records * _RECORD_HEADER <= points_at <= size or not point_bytes:
        raise RecordingError("is a damaged LAS or LAZ file (its header does not fit it)")
    try:
        with laspy.open(path, read_evlrs=False) as reader:
            extended = reader.header.number_of_evlrs * _EXTENDED_RECORD_HEADER
            if 0 < extended <= size - reader.header.start_of_first_evlr:
                reader.read_evlrs()
            yield reader
    except (laspy.LaspyException, ValueError, RuntimeError, EOFError, struct.error) as error:
        raise RecordingError(f"is a damaged LAS or LAZ file ({error})") from error


def _units(header: Any) -> tuple[float | None, float | None]:
    """Metres a unit along the ground and upwards, as far as the file says."""
    from pyproj.exceptions import CRSError

    keys = {
        key.id: _EPSG_UNITS.get(key.value_offset)
        for directory in header.vlrs.get("GeoKeyDirectoryVlr")
        for key in directory.geo_keys
    }
    unit, height_unit = keys.get(_LINEAR_UNIT_KEY), keys.get(_VERTICAL_UNIT_KEY)
    try:
        system = header.parse_crs()
    except CRSError:
        system = None
    if system is not None and system.is_geographic and not unit:
        raise RecordingError("has longitudes and latitudes; export it in a projected system")
    for axis in system.axis_info if system is not None else ():
        if axis.direction == "up":
            height_unit = height_unit or axis.unit_conversion_factor
        else:
            unit = unit or axis.unit_conversion_factor
    return unit, height_unit
