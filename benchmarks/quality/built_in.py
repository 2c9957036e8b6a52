"""The built-in model, which never saw a real frame, on real frames."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.quality.patches import LabelledPatches
from benchmarks.sets import comnsense
from benchmarks.tables import Row
from comnsense_ros.core.geometry import Floats
from comnsense_ros.quality.model import load_model
from comnsense_ros.recordings.clouds.formats.ply_pcd import open3d


def thinned_rows(frames: dict[str, Floats], work: Path) -> list[Row]:
    """Through the command. Of the left and the right half, the worse figure counts."""
    random = np.random.default_rng(0)
    table: list[Row] = []
    for name, frame in frames.items():
        for write in (_write_pcd, _write_ply) if name.startswith("capture") else ():
            shares = []
            for side in -1, 1:
                taken = (side * frame[..., 0] > 0) & (random.random(frame.shape[:2]) > 0.1)
                path = write(np.where(taken[..., None], np.nan, frame), work)
                comnsense("quality", path, "-o", work / "thinned")
                patches = json.loads((work / "thinned" / "quality.json").read_bytes())["patches"]
                thinned = np.array([side * patch["position"][0] > 0 for patch in patches])
                sparse = np.array([patch["label"] == "sparse" for patch in patches])
                shares.append((sparse[thinned].mean(), sparse[~thinned].mean()))
            form = "organised PCD" if path.suffix == ".pcd" else "shuffled PLY"
            worst = np.min(shares, axis=0)[0], np.max(shares, axis=0)[1]
            table.append([name, form, *(f"{share:.0%}" for share in worst)])
    return table


def transfer_row(patches: LabelledPatches) -> Row:
    rows = patches.draw(patches.sound, None, np.random.default_rng(0))
    found = load_model().classify(patches.features[rows])
    scores = f1_score(patches.labels[rows], found, average=None)
    return ["The built-in model, with no label from these frames", *(f"{s:.3f}" for s in scores)]


def _write_pcd(frame: Floats, folder: Path) -> Path:
    height, width, _ = frame.shape
    header = (
        f"VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {width}\n"
        f"HEIGHT {height}\nPOINTS {width * height}\nDATA binary\n"
    )
    path = folder / "thinned.pcd"
    path.write_bytes(header.encode() + frame.astype("<f4").tobytes())
    return path


def _write_ply(frame: Floats, folder: Path) -> Path:
    points = np.random.default_rng(0).permutation(frame[np.isfinite(frame[..., 0])])
    o3d, path = open3d(), folder / "thinned.ply"
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points.astype(np.float64)))
    o3d.io.write_point_cloud(str(path), cloud)
    return path
