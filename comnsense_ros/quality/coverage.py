"""How well a whole scan covers its walls, as quality.json and a plan view."""

from __future__ import annotations

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from comnsense_ros.core.geometry import Floats, Segment
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.storage.files import write_files
from comnsense_ros.quality.model import FORMAT_VERSION

Coverage = Literal["good", "thin", "missing", "doubled"]
_LOOKS: dict[Coverage, tuple[str, str]] = {
    "good": ("#009e73", "well covered"),
    "thin": ("#0072b2", "thin: go closer"),
    "missing": ("#d55e00", "missing: scan on from here, or it is glass"),
    "doubled": ("#cc79a7", "doubled or smeared: register the scans again"),
}


@dataclass(frozen=True)
class WallStretch(Segment):
    coverage: Coverage


@dataclass(frozen=True, eq=False)
class StoreyCoverage:
    elevation: float
    stretches: list[WallStretch]
    points: Floats
    """(n, 2), of what stands on the floor."""


def summary_of(storeys: Sequence[StoreyCoverage]) -> str:
    stretches = [one for storey in storeys for one in storey.stretches]
    lengths = {
        name: sum(one.length for one in stretches if one.coverage == name) for name in _LOOKS
    }
    total = sum(lengths.values())
    shares = ", ".join(f"{length / total:.0%} {name}" for name, length in lengths.items())
    return f"{total:.0f} m of wall: {shares}"


def write_coverage(storeys: Sequence[StoreyCoverage], folder: Path) -> None:
    lines = [
        json.dumps({"ends": one.ends.round(3).tolist(), "level": index, "label": one.coverage})
        for index, storey in enumerate(storeys)
        for one in storey.stretches
    ]
    text = f'{{"format_version": {FORMAT_VERSION}, "walls": [\n' + ",\n".join(lines) + "\n]}\n"
    write_files(
        {"quality.json": text, "quality.png": _picture(storeys), "quality.ply": None}, folder
    )


def _picture(storeys: Sequence[StoreyCoverage]) -> bytes:
    corners = ends_of(one for storey in storeys for one in storey.stretches).reshape(-1, 2)
    low, high = corners.min(axis=0) - 1, corners.max(axis=0) + 1
    height = float(np.clip(11 * (high - low)[1] / (high - low)[0], 3, 10))
    figure = Figure(figsize=(12, height * len(storeys) + 1), layout="constrained")
    panels = figure.subplots(len(storeys), squeeze=False)[:, 0]
    for index, (axes, storey) in enumerate(zip(panels, storeys, strict=True)):
        axes.scatter(*storey.points.T, s=0.5, c="#c8c8c8", linewidths=0)
        for name, (colour, advice) in _LOOKS.items():
            own = list(ends_of(one for one in storey.stretches if one.coverage == name))
            axes.add_collection(LineCollection(own, colors=colour, linewidths=3, label=advice))
        axes.set(aspect=1, xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="m")
        axes.set_title(f"Level {index}, at z = {storey.elevation:.2f} m")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
