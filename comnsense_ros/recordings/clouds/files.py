"""Points of PLY, PCD, XYZ, LAS and LAZ files."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.recordings.limits import MAX_CLOUD_FILE_POINTS
from comnsense_ros.recordings.tables import read_table

_TEXT_ENDINGS = (".xyz", ".xyzn", ".xyzrgb", ".pts", ".asc", ".txt", ".csv")
_HEADER_BYTES = 2**14
_CHUNK = 2_000_000
_LAS_SIZES = struct.Struct("<96xIIxH")
_LAS_RECORD_HEADER = 54
_BEST_LZF_RATIO = 100
_PLY_SIZES = {"char": 1, "short": 2, "int": 4, "float": 4, "double": 8}


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def cloud_format(path: Path) -> str | None:
    """'ply', 'pcd', 'las' or 'xyz'. Only the last is told by its name."""
    head = _head(path)
    if re.match(rb"ply\r?\n", head):
        return "ply"
    if head.startswith(b"LASF"):
        return "las"
    if re.search(rb"^FIELDS ", head, re.MULTILINE) and re.search(rb"^DATA ", head, re.MULTILINE):
        return "pcd"
    return "xyz" if path.suffix.lower() in _TEXT_ENDINGS else None


def read_pieces(path: Path) -> Iterator[Floats]:
    """(n, 3) float64 arrays. A RecordingError from here does not yet name the input."""
    form = cloud_format(path)
    if form is None:
        raise RecordingError("is not a PLY, PCD, XYZ, LAS or LAZ cloud")
    if form == "las":
        yield from _las_pieces(path)
        return
    points = read_table(path, "xyz") if form == "xyz" else _open3d_points(path, form)
    for start in range(0, len(points), _CHUNK):
        yield points[start : start + _CHUNK]


def _check_count(count: int) -> None:
    if count > MAX_CLOUD_FILE_POINTS:
        raise RecordingError(
            f"claims {count:,} points; the limit is {MAX_CLOUD_FILE_POINTS:,}, so thin it first"
        )


def _las_pieces(path: Path) -> Iterator[Floats]:
    import laspy

    # laspy believes a header that claims billions of records, and reads on past the file's end.
    head, size = _head(path).ljust(_LAS_SIZES.size, b"\xff"), path.stat().st_size
    points_at, records, point_bytes = _LAS_SIZES.unpack_from(head)
    if not records * _LAS_RECORD_HEADER <= points_at <= size or not point_bytes:
        raise RecordingError("is a damaged LAS or LAZ file (its header does not fit it)")
    try:
        with laspy.open(path, read_evlrs=False) as reader:
            _check_count(missing := reader.header.point_count)
            for piece in reader.chunk_iterator(min(_CHUNK, 2**27 // point_bytes)):
                missing -= len(piece)
                yield np.column_stack([piece.x, piece.y, piece.z])
    except (laspy.LaspyException, ValueError, RuntimeError, EOFError, struct.error) as error:
        raise RecordingError(f"is a damaged LAS or LAZ file ({error})") from error
    if missing:
        raise RecordingError(f"is cut short by {missing:,} points; export it again")


def _check_header(path: Path, form: str) -> int:
    """The count of points that the header gives, if the file can hold that many."""
    head = _head(path)
    end = re.search(rb"^(end_header|DATA \w+)\r?\n", head, re.MULTILINE)
    header = head[: end.end() if end else 0].decode("latin-1")
    count = re.search(r"^(?:element vertex|POINTS) (\d+)", header, re.MULTILINE)
    if count is None:
        raise RecordingError(f"has a {form.upper()} header that gives no number of points")
    _check_count(points := int(count[1]))
    room = path.stat().st_size - len(header)
    size: float
    if re.search(r"^(format|DATA) ascii", header, re.MULTILINE):
        with path.open("rb") as file:
            file.seek(len(header))
            room, size = sum(1 for _ in file), 1
    elif form == "ply":
        vertex = header[count.end() :].partition("element")[0]
        types = re.findall(r"property u?([a-z]+)(\d*) ", vertex)
        size = sum(int(bits) // 8 if bits else _PLY_SIZES.get(name, 0) for name, bits in types)
    else:
        sizes = re.search(r"^SIZE ([\d ]+)", header, re.MULTILINE)
        size = sum(map(int, sizes[1].split())) if sizes else 0
        size /= _BEST_LZF_RATIO if "binary_compressed" in header else 1
    if room < points * size:
        raise RecordingError(f"is cut short: it lacks some of its {points:,} points")
    return points


def _open3d_points(path: Path, form: str) -> Floats:
    # Open3D reserves what a header claims, and fills a short file's rest with stale memory.
    count = _check_header(path, form)
    damaged = RecordingError(f"is damaged: Open3D cannot read its {count:,} points")
    if count == 0:
        return np.empty((0, 3))
    o3d = open3d()
    with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
        try:
            cloud = o3d.t.io.read_point_cloud(str(path), format=form)
        except RuntimeError as error:
            raise damaged from error
    if "positions" not in cloud.point or len(cloud.point.positions) != count:
        raise damaged
    points: Floats = cloud.point.positions.numpy().astype(np.float64)
    return points


def open3d() -> Any:
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise RecordingError(
            f"needs Open3D, which does not load ({error}); see docs/installation.md"
        ) from error
    return open3d
