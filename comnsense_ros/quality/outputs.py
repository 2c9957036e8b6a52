"""quality.json, the coloured cloud and the picture."""

from __future__ import annotations

import io
import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.spatial import KDTree

from comnsense_ros.core.geometry import Ints
from comnsense_ros.core.storage.files import write_files
from comnsense_ros.quality.model import FORMAT_VERSION, LABELS
from comnsense_ros.quality.views import PosedPatches

COLOURS = np.array([(128, 128, 128), (0, 158, 115), (213, 94, 0), (0, 114, 178)], dtype=np.uint8)
"""Each verdict has one. They stay apart for colour-blind readers."""
ADVICE = {"good": "", "missing": ": try another angle, or it is glass", "sparse": ": go closer"}
MOST_PANELS = 12
MARK = 3.0
"""A mark is this many cells across. Patches drawn at their true size would hide the scene."""
_NAMES = {int(verdict): name for name, verdict in LABELS.items()}


def write_outputs(views: Sequence[PosedPatches], verdicts: Sequence[Ints], folder: Path) -> None:
    files: dict[str, str | bytes] = {
        "quality.json": _json(views, verdicts),
        "quality.ply": _ply(views, verdicts),
        "quality.png": _picture(views, verdicts),
    }
    write_files(files, folder)


def _json(views: Sequence[PosedPatches], verdicts: Sequence[Ints]) -> str:
    """Each patch gets a line, so that the file is easy to edit into labels."""
    lines = [
        json.dumps(
            {
                "position": position,
                "label": _NAMES[int(own[index])],
                "radius": round(view.patches.radius, 4),
                "key_point": index < view.patches.key_points,
                "frame": number,
            }
        )
        for number, (view, own) in enumerate(zip(views, verdicts, strict=True))
        for index, position in enumerate(view.placed(view.patches.positions).round(4).tolist())
    ]
    return f'{{"format_version": {FORMAT_VERSION}, "patches": [\n' + ",\n".join(lines) + "\n]}\n"


def _ply(views: Sequence[PosedPatches], verdicts: Sequence[Ints]) -> bytes:
    """Every point gets the colour of its frame's nearest patch."""
    blocks = []
    for view, own in zip(views, verdicts, strict=True):
        points = view.patches.image.points
        block = np.empty(len(points), [("position", "<f8", 3), ("colour", "u1", 3)])
        block["position"] = view.placed(points)
        block["colour"] = COLOURS[own[KDTree(view.patches.positions).query(points)[1]]]
        blocks.append(block)
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {sum(map(len, blocks))}",
        *(f"property double {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        "end_header\n",
    ]
    return b"".join(["\n".join(header).encode(), *(block.tobytes() for block in blocks)])


def _picture(views: Sequence[PosedPatches], verdicts: Sequence[Ints]) -> bytes:
    """It draws each frame's range image, near dark and far light, under its patches."""
    shown = np.unique(np.linspace(0, len(views) - 1, MOST_PANELS).round().astype(int))
    first = views[0].patches.image
    shape = min(max(first.height * first.steps[0] / (first.width * first.steps[1]), 0.15), 1.5)
    columns = max(1, round(math.sqrt(len(shown) * shape)))
    rows = math.ceil(len(shown) / columns)
    figure = Figure((10, 10 * shape * rows / columns + 0.6 + 0.2 * rows), layout="constrained")
    for place, number in enumerate(shown, 1):
        patches, axes = views[number].patches, figure.add_subplot(rows, columns, place)
        image = patches.image
        ranges = np.log(np.linalg.norm(image.cells, axis=1)).reshape(image.height, image.width)
        low, high = np.nanpercentile(ranges, (1, 99))
        tall = image.steps[0] / image.steps[1]
        axes.imshow(ranges, "gray", aspect=tall, vmin=low - 0.3, vmax=high + 0.4 * (high - low + 1))
        y, x = np.divmod(patches.centres, image.width)
        discs = EllipseCollection(
            MARK, MARK, 0, units="x", offsets=np.column_stack([x, y]),
            offset_transform=axes.transData, facecolors=COLOURS[verdicts[number]] / 255, alpha=0.85,
        )  # fmt: skip
        axes.add_collection(discs, autolim=False)
        axes.plot(x[: patches.key_points], y[: patches.key_points], "k+", markersize=5)
        if image.up == 2:  # With z up, azimuth grows to the left and elevation upwards.
            axes.invert_xaxis()
            axes.invert_yaxis()
        axes.set(xticks=[], yticks=[], title=f"frame {number}" if len(views) > 1 else "")
    counts = np.bincount(np.concatenate(verdicts), minlength=len(COLOURS))
    keys = [
        Patch(color=tuple(COLOURS[verdict] / 255), label=f"{counts[verdict]} {name}{ADVICE[name]}")
        for name, verdict in LABELS.items()
    ]
    keys.append(Patch(color="none", label="+ NARF key point"))
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
