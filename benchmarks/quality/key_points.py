"""Our NARF key points beside PCL's."""

from __future__ import annotations

import subprocess
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from benchmarks.tables import Row
from comnsense_ros.core.geometry import Floats
from comnsense_ros.quality.features.narf import key_points
from comnsense_ros.quality.features.patching import SUPPORT
from comnsense_ros.quality.features.range_image import FINEST_CELL, project


def build_pcl_narf(folder: Path) -> Path:
    source = Path(__file__).with_name("pcl")
    for step in ("-S", source, "-B", folder, "-DCMAKE_BUILD_TYPE=Release"), ("--build", folder):
        done = subprocess.run(["cmake", *step], capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{done.stderr}\nthe NARF comparison needs cmake and libpcl-dev")
    return folder / "pcl_narf"


def narf_rows(frames: dict[str, Floats], program: Path) -> list[Row]:
    random = np.random.default_rng(0)
    table: list[Row] = []
    for name, frame in frames.items():
        printed = subprocess.check_output(
            [program, str(FINEST_CELL), str(SUPPORT)],
            input=frame[np.isfinite(frame[..., 0])].tobytes(),
        )
        theirs = np.array(printed.split(), dtype=float).reshape(-1, 3)
        image = project(frame)
        assert image
        ours = image.cells[key_points(image, SUPPORT)]
        seen = image.cells[np.isfinite(image.cells[:, 0])]
        by_chance = [_met(theirs, random.choice(seen, len(ours))) for _ in range(20)]
        shares = _met(theirs, ours), _met(ours, theirs), np.mean(by_chance)
        table.append([name, str(len(theirs)), str(len(ours)), *(f"{s:.0%}" for s in shares)])
    return table


def _met(points: Floats, others: Floats) -> float:
    return float(np.mean(KDTree(others).query(points)[0] < SUPPORT))
