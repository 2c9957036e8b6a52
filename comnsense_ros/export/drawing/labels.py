"""Fitting a space's name, area and size inside it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Point, Pose2, as_point
from comnsense_ros.core.plan import Space
from comnsense_ros.export.drawing.sheet import box, text_width
from comnsense_ros.export.measures import Extent, extent_of, name_of, status_text
from comnsense_ros.export.text import shortened

LINE_SPACING = 1.25
DETAIL_SIZE = 0.82
SHRINKING = (1.0, 0.85, 0.7, 0.55)


@dataclass(frozen=True)
class LabelLine:
    text: str
    at: Point
    size: float
    angle: float


def label_of(space: Space, size: float, reading: float = 0.0) -> list[LabelLine]:
    """The name first. Lengths are metres, and `reading` is the direction of level text."""
    extent = extent_of(space.outline)
    texts = _texts(space, extent)
    level = (extent.angle - reading + math.pi / 4) % (math.pi / 2) - math.pi / 4
    upright = level + (math.pi / 2 if level < 0.1 else -math.pi / 2)
    name, *details = texts
    # An inferred space keeps the line that says so, however little room there is.
    least = texts[: 2 if space.status == "inferred" else 1]
    layouts = [[texts, [name, ", ".join(details)]], [texts[:2], [f"{name}, {details[0]}"]], [least]]
    for choices in layouts:
        for shrinking in SHRINKING:
            for angle in (level, upright):
                pose = Pose2(*extent.middle, reading + angle)
                for lines in choices:
                    if _fits(space, lines, size * shrinking, pose):
                        return _set(lines, size * shrinking, pose)
    along = level if abs(math.cos(extent.angle - reading - level)) > 0.5 else upright
    return _set(least, size * SHRINKING[-1], Pose2(*extent.middle, reading + along))


def _texts(space: Space, extent: Extent) -> list[str]:
    name = shortened(name_of(space.id), 40)
    if space.status == "inferred":
        return [name, status_text(space), f"about {space.outline.area:.0f} m²"]
    sides = [f"{extent.width:.2f} \u00d7 {extent.length:.2f}"] if extent.rectangular else []
    return [name, f"{space.outline.area:.1f} m²", *sides]


def _fits(space: Space, lines: list[str], size: float, pose: Pose2) -> bool:
    widths = [text_width(line, size * (DETAIL_SIZE if i else 1)) for i, line in enumerate(lines)]
    width, height = max(widths) + 0.6 * size, len(lines) * LINE_SPACING * size
    corners = pose.apply(box(-width / 2, -height / 2, width, height))
    return bool(space.outline.contains(shapely.polygons(corners)))


def _set(lines: list[str], size: float, pose: Pose2) -> list[LabelLine]:
    rises = ((len(lines) - 1) / 2 - np.arange(len(lines))) * LINE_SPACING * size * 0.95
    return [
        LabelLine(line, as_point(pose.apply((0, rise))), size * (DETAIL_SIZE if i else 1), pose.yaw)
        for i, (line, rise) in enumerate(zip(lines, rises, strict=True))
    ]
