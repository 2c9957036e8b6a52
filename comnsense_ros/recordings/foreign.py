"""Formats that are not read, and what to give instead."""

from __future__ import annotations

from pathlib import Path

_RECORD3D = "is a Record3D recording; record with Stray Scanner, or fuse it into one PLY cloud"
_BY_ENDING = {
    (".usdz", ".usdc", ".usda", ".usd"): "is a USD model; export the scan as GLB, OBJ or PLY",
    (".r3d",): _RECORD3D,
    (".ptx",): "is a PTX scan; export it as E57, which keeps its stations",
    (".pgm", ".png"): "is an image; if it is a map, give its YAML file, which has the scale",
    (".xlsx", ".xls", ".ods"): "is a spreadsheet; save it as CSV",
    (".tar", ".tgz", ".gz", ".7z", ".rar"): "is an archive, and only ZIP is read; unpack it",
}
_BY_CONTENT = {
    ("keyframes/*cameras",): "is Polycam's raw export; export the scan as GLB, PLY or LAS",
    ("rgbd/*.depth", "depth/*.exr"): _RECORD3D,
    ("frame_[0-9]*.json",): (
        "is 3D Scanner App's export of all data; give its textured_output.obj, or export the "
        "scan as OBJ, GLB or PLY"
    ),
}


def advice_on(path: Path) -> str:
    """What to give instead of a known format that is not read; otherwise empty."""
    if path.is_dir():
        for patterns, advice in _BY_CONTENT.items():
            if any(any(path.glob(pattern)) for pattern in patterns):
                return advice
        return ""
    return next((text for ends, text in _BY_ENDING.items() if path.suffix.lower() in ends), "")
