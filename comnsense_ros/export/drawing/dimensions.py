"""Dimension chains outside the building: overall sizes, and the rooms along each side."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.model.plan import Level
from comnsense_ros.export.bodies import measured_part
from comnsense_ros.export.drawing.sheet import INK, THIN, Sheet, Style, Text
from comnsense_ros.export.measures import Extent, corners_of, extent_of

GAPS = (11.0, 20.0)
"""Millimetres from the building to the first and second row."""
SAME = 0.05
"""A chain that only repeats other dimensions this closely is left out."""
ASKEW = math.radians(2)
NEAR_THE_SIDE = 4.0
"""A room farther in than this is too far from the chain to be read off it."""


@dataclass(frozen=True)
class Dimension:
    """In metres along an axis of the turned plan."""

    axis: int
    low: float
    high: float
    edge: float
    """The building's side, on the other axis."""
    outward: int
    row: int

    @property
    def feet(self) -> Floats:
        """(2, 2): where its extension lines leave the building's side."""
        feet = np.array([(self.low, self.edge), (self.high, self.edge)])
        return feet[:, ::-1] if self.axis else feet


def dimensions_of(level: Level, turn: Pose2, shortest: float) -> list[Dimension]:
    """Between measured wall faces only: a guess gets no dimension."""
    measured = measured_part(level)
    corners = turn.apply(corners_of(measured))
    if not len(corners):
        return []
    everything = turn.apply(corners_of(level))
    sides = {-1: everything.min(axis=0), 1: everything.max(axis=0)}
    low, high = corners.min(axis=0), corners.max(axis=0)

    extents = (extent_of(space.outline) for space in measured.spaces)
    boxes = np.reshape([box for extent in extents if (box := _box(extent, turn))], (-1, 2, 2))

    found = []
    for axis, first in ((0, 1), (1, -1)):
        overall = (float(low[axis]), float(high[axis]))
        stated = [overall]
        for outward in (first, -first):
            edge = float(sides[outward][1 - axis])
            depths = np.abs(boxes[:, int(outward > 0), 1 - axis] - edge)
            chain = _chain(boxes[:, :, axis], depths, shortest)
            if all(np.abs(np.subtract(stated, span)).max(axis=1).min() < SAME for span in chain):
                chain = []
            found += [Dimension(axis, *span, edge, outward, 0) for span in chain]
            if outward == first and overall[1] - overall[0] >= shortest:
                found.append(Dimension(axis, *overall, edge, outward, int(bool(chain))))
            stated += chain
    return found


def _box(extent: Extent, turn: Pose2) -> tuple[Floats, Floats] | None:
    """The corners of a space that is square to the sheet, as far apart as its label says."""
    frame = turn @ extent.frame
    if not extent.rectangular or abs(math.sin(2 * frame.yaw)) > 2 * ASKEW:
        return None
    sides = np.array([extent.length, extent.width])
    half = (sides if abs(math.cos(frame.yaw)) > 0.5 else sides[::-1]) / 2
    return np.subtract((frame.x, frame.y), half), np.add((frame.x, frame.y), half)


def _chain(spans: Floats, depths: Floats, shortest: float) -> list[tuple[float, float]]:
    """The spans nearest the side that do not hide one another."""
    chosen: list[tuple[float, float]] = []
    for index in np.argsort(depths):
        start, end = as_point(spans[index])
        if depths[index] > NEAR_THE_SIDE:
            break
        if end - start >= shortest and all(end < a + 0.1 or start > b - 0.1 for a, b in chosen):
            chosen.append((start, end))
    return chosen


def draw_dimensions(
    sheet: Sheet, dimensions: list[Dimension], mm_per_metre: float, shift: Floats
) -> None:
    lines, ticks = [], []
    for dimension in dimensions:
        outward = np.eye(2)[1 - dimension.axis] * dimension.outward
        ends = dimension.feet * mm_per_metre + shift + outward * GAPS[dimension.row]
        lines += list(pairwise(ends))
        lines += [(end - outward * 6, end + outward * 1.5) for end in ends]
        ticks += [(end - 0.8, end + 0.8) for end in ends]
        above = (-2.2, 0) if dimension.axis else (0, 2.2)
        at = as_point(ends.mean(axis=0) + above)
        length = f"{dimension.high - dimension.low:.2f}"
        sheet.write(Text(length, at, 3.0, "middle", dimension.axis * math.pi / 2))
    sheet.stroke(lines, THIN)
    sheet.stroke(ticks, Style(stroke=INK, width=0.3))
