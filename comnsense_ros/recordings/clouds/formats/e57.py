"""E57 files, read by libE57Format: each station's points, placed by its pose."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.recordings.clouds.formats.cloud_file import PIECE, SAMPLE, CloudFile, check_count

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ", "cartesianInvalidState")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation", "sphericalInvalidState")


def read_e57(path: Path) -> CloudFile:
    def pieces(_unit: float) -> Iterator[Floats]:
        with _opened(path) as (file, scans):
            for scan in scans:
                yield from _points(file, scan)

    with _opened(path) as (file, scans):
        check_count(sum(scan.point_count for scan in scans))
        sample: list[Floats] = [np.empty((0, 3))]
        for scan in scans:
            for piece in _points(file, scan):
                sample.append(piece[:: len(piece) * len(scans) // SAMPLE + 1].copy())
                if len(piece):
                    break
        stations = np.reshape([_pose(scan)[1] for scan in scans], (-1, 3))
        has_ranges = all(_SPHERICAL[0] in scan.point_fields for scan in scans)
    # Scans that were merged before they were saved all claim one pose, where no scanner stood.
    is_posed = has_ranges or len(np.unique(stations, axis=0)) > 1
    return CloudFile(
        np.concatenate(sample), pieces, 1.0, stations=stations[: None if is_posed else 0]
    )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, list[Any]]]:
    try:
        from pye57 import ScanHeader, libe57
    except ImportError as error:
        raise RecordingError("needs pye57; see docs/installation.md") from error
    try:
        with closing(libe57.ImageFile(str(path), "r")) as file:
            scans = file.root()["data3D"]
            yield file, [ScanHeader(scans[index]) for index in range(len(scans))]
    except (libe57.E57Exception, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise RecordingError(f"is a damaged E57 file ({cause})") from error


def _pose(scan: Any) -> tuple[Floats, Floats]:
    """A station's pose. Its parts are taken by name, as writers order them differently."""
    from scipy.spatial.transform import Rotation

    def part(name: str, fields: str, absent: list[float]) -> list[float]:
        if not scan.node.isDefined(f"pose/{name}"):
            return absent
        return [scan.node["pose"][name][field].value() for field in fields]

    turn = Rotation.from_quat(part("rotation", "xyzw", [0, 0, 0, 1]))
    return turn.as_matrix(), np.array(part("translation", "xyz", [0, 0, 0]), float)


def _points(file: Any, scan: Any) -> Iterator[Floats]:
    from pye57 import libe57

    if not (size := min(PIECE, scan.point_count)):
        return
    form = _CARTESIAN if _CARTESIAN[0] in scan.point_fields else _SPHERICAL
    columns, buffers = np.zeros((4, size)), libe57.VectorSourceDestBuffer()
    for name, column in zip(form, columns, strict=True):
        if name != form[-1] or name in scan.point_fields:
            buffers.append(libe57.SourceDestBuffer(file, name, column, size, True, True))
    turn, station = _pose(scan)
    with closing(scan.points.reader(buffers)) as reader:
        while count := reader.read():
            x, y, z = columns[:3, :count][:, columns[3, :count] == 0]
            if form is _SPHERICAL:
                x, y, z = x * np.cos(z) * np.cos(y), x * np.cos(z) * np.sin(y), x * np.sin(z)
            points = np.column_stack([x, y, z])
            yield points[points.any(axis=1)] @ turn.T + station
