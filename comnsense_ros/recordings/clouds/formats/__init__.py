"""Files of points and of triangles. A RecordingError from here does not yet name the input."""

from __future__ import annotations

import re
from pathlib import Path

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.clouds.formats.cloud_file import CloudFile, head_of
from comnsense_ros.recordings.clouds.formats.e57 import read_e57
from comnsense_ros.recordings.clouds.formats.las import read_las
from comnsense_ros.recordings.clouds.formats.meshes import read_mesh
from comnsense_ros.recordings.clouds.formats.ply_pcd import read_ply_or_pcd
from comnsense_ros.recordings.clouds.formats.text import read_text

FORMATS = "PLY, PCD, XYZ, PTS, LAS, LAZ, E57, OBJ or GLB"
_SIGNATURES = {
    "ply": rb"\Aply\r?\n",
    "las": rb"\ALASF",
    "e57": rb"\AASTM-E57",
    "glb": rb"\AglTF",
    "pcd": rb"^FIELDS (?s:.*)^DATA ",
}
_ENDINGS = {".obj": "obj"} | dict.fromkeys(
    (".xyz", ".xyzn", ".xyzrgb", ".pts", ".asc", ".txt", ".csv"), "xyz"
)


def cloud_format(path: Path) -> str | None:
    """The format that the content shows. Only OBJ and tables are told by their name."""
    head = head_of(path)
    shown = (form for form, sign in _SIGNATURES.items() if re.search(sign, head, re.MULTILINE))
    return next(shown, _ENDINGS.get(path.suffix.lower()))


def open_cloud(path: Path) -> CloudFile:
    match form := cloud_format(path):
        case "ply" if re.search(rb"^element face [1-9]", head_of(path), re.MULTILINE):
            return read_mesh(path, form)
        case "obj" | "glb":
            return read_mesh(path, form)
        case "ply" | "pcd":
            return read_ply_or_pcd(path, form)
        case "las":
            return read_las(path)
        case "e57":
            return read_e57(path)
        case "xyz":
            return read_text(path)
    raise RecordingError(f"is not a cloud or mesh ({FORMATS})")
