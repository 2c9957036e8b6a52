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
_GEOCENTRIC = "EPSG:4978"
_TRUE_TO_SCALE = 0.001
"""Survey grids such as UTM stay within this, and a plan keeps their coordinates."""


def read_las(path: Path) -> CloudFile:
    with _opened(path) as reader:
        check_count(count := reader.header.point_count)
        system = _system(reader.header)
        unit, height_unit = _units(reader.header, system)
        to_unit = np.array([1, 1, height_unit / unit if unit and height_unit else 1])
        sample: list[Floats] = [np.empty((0, 3))]
        for start in range(0, count, max(count // _SAMPLED_STRETCHES, 1)):
            reader.seek(start)
            sample.append(_positions(reader.read_points(SAMPLE // _SAMPLED_STRETCHES)) * to_unit)

    def pieces(_unit: float) -> Iterator[Floats]:
        missing = count
        with _opened(path) as reader:
            size = min(PIECE, 2**27 // reader.header.point_format.size)
            for piece in reader.chunk_iterator(size):
                missing -= len(piece)
                yield _positions(piece) * to_unit
        if missing:
            raise RecordingError(f"is cut short by {missing:,} points; export it again")

    points, stretch = np.concatenate(sample), None
    if unit and len(points) and system is not None and system.is_projected:
        stretch = _to_ground(system, np.median(points[:, :2], axis=0) * unit)
    return CloudFile(points, pieces, unit, stretch=stretch)


def _to_ground(system: Any, place: Floats) -> Floats | None:
    """The stretch that undoes a projection's distortion at a place in metres, if it needs one."""
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    x, y = (np.add(place, [(0, 0), (1, 0), (0, 1)]) / system.axis_info[0].unit_conversion_factor).T
    try:
        to_globe = Transformer.from_crs(system.to_2d(), _GEOCENTRIC, always_xy=True)
        corners = np.transpose(to_globe.transform(x, y, np.zeros(3), errcheck=True))
    except ProjError:  # the coordinates are local, whatever the header says
        return None
    axes, scales, _ = np.linalg.svd(corners[1:] - corners[0], full_matrices=False)
    stretch = np.eye(3)
    stretch[:2, :2] = axes * scales @ axes.T
    return None if np.abs(scales - 1).max() < _TRUE_TO_SCALE else stretch


def _positions(records: Any) -> Floats:
    positions = np.column_stack([records.x, records.y, records.z])
    return positions.compress(np.asarray(records.withheld) == 0, axis=0)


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


def _system(header: Any) -> Any:
    from pyproj.exceptions import CRSError

    try:
        return header.parse_crs()
    except CRSError:
        return None


def _units(header: Any, system: Any) -> tuple[float | None, float | None]:
    """Metres a unit along the ground and upwards, as far as the file says."""
    keys = {
        key.id: _EPSG_UNITS.get(key.value_offset)
        for directory in header.vlrs.get("GeoKeyDirectoryVlr")
        for key in directory.geo_keys
    }
    unit, height_unit = keys.get(_LINEAR_UNIT_KEY), keys.get(_VERTICAL_UNIT_KEY)
    if system is not None and system.is_geographic and not unit:
        raise RecordingError("has longitudes and latitudes; export it in a projected system")
    for axis in system.axis_info if system is not None else ():
        if axis.direction == "up":
            height_unit = height_unit or axis.unit_conversion_factor
        else:
            unit = unit or axis.unit_conversion_factor
    return unit, height_unit
