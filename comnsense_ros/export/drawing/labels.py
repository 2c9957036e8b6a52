"""Fitting a space's name, area and size inside it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, Point, Pose2, as_point
from comnsense_ros.core.model.plan import Fixture, Level, Space
from comnsense_ros.export.drawing.sheet import box, text_width
from comnsense_ros.export.measures import Extent, extent_of, roomiest_point, status_text, title_of
from comnsense_ros.export.text import area_text, is_approximate, length_text, shortened

LINE_SPACING = 1.25
DETAIL_SIZE = 0.82
STEEPEST_FALL = math.radians(38)
"""It is short of 45 degrees, so that the labels of a diagonal wing all rise the same way."""
SHRINKING = (1.0, 0.85, 0.7, 0.55)


@dataclass(frozen=True)
class LabelLine:
    text: str
    at: Point
    size: float
    angle: float


def labels_of(
    level: Level, symbols: list[list[Floats]], size: float, reading: float
) -> list[list[LabelLine]]:
    """It sets each space's lines, the name first, clear of door symbols where there is room.

    Lengths are metres, and `reading` is the direction of level text.
    """
    swings = shapely.STRtree(
        [Polygon(line) for lines in symbols for line in lines if len(line) > 2]
        + [one.outline for one in level.fixtures if one.kind == "stairs"]
    )
    labels = []
    for space in level.spaces:
        doors = swings.geometries[swings.query(space.outline)]
        labels.append(_label(space, shapely.union_all(doors), size, reading))
    return labels


def stairs_text(stairs: Fixture, level: Level) -> str:
    if stairs.leads_to is None:
        return "stairs"
    return f"{'up' if stairs.leads_to > level.index else 'down'} to {stairs.leads_to}"


def _label(space: Space, doors: BaseGeometry, size: float, reading: float) -> list[LabelLine]:
    extent = extent_of(space.outline)
    tilt = (extent.frame.yaw - reading + STEEPEST_FALL) % (math.pi / 2) - STEEPEST_FALL
    level = reading + tilt
    upright = level + (math.pi / 2 if tilt < 0.1 else -math.pi / 2)
    texts = _texts(space, extent)
    name, *details = texts
    clear = space.outline - doors
    for angle in (level,) if extent.rectangular else (reading, level):
        if _fits(clear, texts, size, Pose2(*extent.middle, angle)):
            return _set(texts, size, Pose2(*extent.middle, angle))

    # An inferred space keeps the line that says so, however little room there is.
    least = texts[: 2 if space.status == "inferred" else 1]
    layouts = [
        [texts, [name, ", ".join(details)]],
        [texts[:3]],
        [texts[:2], [f"{name}, {details[0]}"]],
        [least],
    ]
    places = [extent.middle, roomiest_point(clear)] if clear.area else []
    for choices, shrinking, angle in product(layouts, SHRINKING, (level, upright)):
        for lines, place in product(choices, places):
            if _fits(clear, lines, size * shrinking, Pose2(*place, angle)):
                return _set(lines, size * shrinking, Pose2(*place, angle))
    along = level if abs(math.cos(extent.frame.yaw - level)) > 0.5 else upright
    return _set(least, size * SHRINKING[-1], Pose2(*extent.middle, along))


def _texts(space: Space, extent: Extent) -> list[str]:
    name = shortened(title_of(space), 40)
    if space.status == "inferred":
        return [name, status_text(space), f"about {space.outline.area:.0f} m²"]
    sides = (length_text(side, is_approximate(space)) for side in (extent.width, extent.length))
    ceiling = [f"ceiling {space.ceiling_height:.2f}"] if space.ceiling_height else []
    return [name, area_text(space), *[" \u00d7 ".join(sides)] * extent.rectangular, *ceiling]


def _fits(area: BaseGeometry, lines: list[str], size: float, pose: Pose2) -> bool:
    widths = [text_width(line, size * (DETAIL_SIZE if i else 1)) for i, line in enumerate(lines)]
    width, height = max(widths) + 0.6 * size, len(lines) * LINE_SPACING * size
    corners = pose.apply(box(-width / 2, -height / 2, width, height))
    return bool(area.contains(shapely.polygons(corners)))


def _set(lines: list[str], size: float, pose: Pose2) -> list[LabelLine]:
    rises = ((len(lines) - 1) / 2 - np.arange(len(lines))) * LINE_SPACING * size * 0.95
    return [
        LabelLine(line, as_point(pose.apply((0, rise))), size * (DETAIL_SIZE if i else 1), pose.yaw)
        for i, (line, rise) in enumerate(zip(lines, rises, strict=True))
    ]
