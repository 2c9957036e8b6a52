"""The points of PLY and PCD files, read by Open3D."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.clouds.formats.cloud_file import CloudFile, check_count, head_of

_BEST_LZF_RATIO = 100
_PLY_SIZES = {"char": 1, "short": 2, "int": 4, "float": 4, "double": 8}


def check_header(path: Path, form: str) -> int:
    """The count of points that the header gives, if the file can hold that many."""
    head = head_of(path)
    end = re.search(rb"^(end_header|DATA \w+)\r?\n", head, re.MULTILINE)
    header = head[: end.end() if end else 0].decode("latin-1")
    count = re.search(r"^(?:element vertex|POINTS) (\d+)", header, re.MULTILINE)
    if count is None:
        raise RecordingError(f"has a {form.upper()} header that gives no number of points")
    check_count(points := int(count[1]))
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


def read_ply_or_pcd(path: Path, form: str) -> CloudFile:
    # Open3D reserves what a header claims, and fills a short file's rest with stale memory.
    count = check_header(path, form)
    damaged = RecordingError(f"is damaged: Open3D cannot read its {count:,} points")
    if count == 0:
        return CloudFile.holding(np.empty((0, 3)))
    o3d = open3d()
    with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
        try:
            cloud = o3d.t.io.read_point_cloud(str(path), format=form)
        except RuntimeError as error:
            raise damaged from error
    if "positions" not in cloud.point or len(cloud.point.positions) != count:
        raise damaged
    return CloudFile.holding(cloud.point.positions.numpy())


def open3d() -> Any:
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise RecordingError(
            f"needs Open3D, which does not load ({error}); see docs/installation.md"
        ) from error
    return open3d
