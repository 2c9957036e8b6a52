"""Dimension chains outside the building: overall sizes, and the rooms along each side."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.plan import Level
from comnsense_ros.export.bodies import measured_part
from comnsense_ros.export.drawing.sheet import INK, THIN, Sheet, Style, Text
from comnsense_ros.export.measures import Extent, corners_of, extent_of
from comnsense_ros.export.text import is_approximate, length_text

GAPS = (11.0, 20.0)
"""The first and second rows lie these millimetres from the building."""
SAME = 0.05
"""A chain that only repeats other dimensions this closely is left out."""
DOUBTFUL_LENGTH = 0.1
"""An overall size with a larger tolerance is marked as approximate."""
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
    """The building's side lies here, on the other axis."""
    outward: int
    row: int
    approximate: bool = False

    @property
    def text(self) -> str:
        return length_text(self.high - self.low, self.approximate)

    @property
    def feet(self) -> Floats:
        """Its extension lines leave the building's side at these (2, 2) points."""
        feet = np.array([(self.low, self.edge), (self.high, self.edge)])
        return feet[:, ::-1] if self.axis else feet


def dimensions_of(level: Level, turn: Pose2, shortest: float) -> list[Dimension]:
    """Dimensions run only between measured wall faces, so a guess gets none."""
    measured = measured_part(level)
    corners = turn.apply(corners_of(measured))
    if not len(corners):
        return []
    everything = turn.apply(corners_of(level))
    sides = {-1: everything.min(axis=0), 1: everything.max(axis=0)}
    low, high = corners.min(axis=0), corners.max(axis=0)

    square = [(s, box) for s in measured.spaces if (box := _box(extent_of(s.outline), turn))]
    boxes = np.reshape([box for _, box in square], (-1, 2, 2))

    found = []
    for axis, first in ((0, 1), (1, -1)):
        overall = (float(low[axis]), float(high[axis]))
        stated = [overall]
        for outward in (first, -first):
            edge = float(sides[outward][1 - axis])
            depths = np.abs(boxes[:, int(outward > 0), 1 - axis] - edge)
            links = _chain(boxes[:, :, axis], depths, shortest)
            chain = {as_point(boxes[k, :, axis]): is_approximate(square[k][0]) for k in links}
            if all(np.abs(np.subtract(stated, span)).max(axis=1).min() < SAME for span in chain):
                chain = {}
            found += [Dimension(axis, *span, edge, outward, 0, chain[span]) for span in chain]
            if outward == first and overall[1] - overall[0] >= shortest:
                doubtful = _overall_tolerance(measured, turn, axis, overall) > DOUBTFUL_LENGTH
                found.append(Dimension(axis, *overall, edge, outward, int(bool(chain)), doubtful))
            stated += chain
    return found


def _overall_tolerance(level: Level, turn: Pose2, axis: int, span: tuple[float, float]) -> float:
    """It comes from the walls that stand at the two ends of the span."""
    places = turn.apply(ends_of(level.walls))[..., axis]
    at_ends = (np.flatnonzero(np.abs(places - end).max(axis=1) < 2 * SAME) for end in span)
    longest = (max(own, key=lambda k: level.walls[k].length) for own in at_ends if len(own))
    return math.hypot(*(level.walls[k].tolerance or 0.0 for k in longest))


def _box(extent: Extent, turn: Pose2) -> tuple[Floats, Floats] | None:
    """It returns the corners of a space that is square to the sheet, spaced as its label says."""
    frame = turn @ extent.frame
    if not extent.rectangular or abs(math.sin(2 * frame.yaw)) > 2 * ASKEW:
        return None
    sides = np.array([extent.length, extent.width])
    half = (sides if abs(math.cos(frame.yaw)) > 0.5 else sides[::-1]) / 2
    return np.subtract((frame.x, frame.y), half), np.add((frame.x, frame.y), half)


def _chain(spans: Floats, depths: Floats, shortest: float) -> list[int]:
    """It finds which spans lie nearest the side, and do not hide one another."""
    chosen: list[int] = []
    for index in np.argsort(depths):
        start, end = as_point(spans[index])
        if depths[index] > NEAR_THE_SIDE:
            break
        is_clear = all(end < a + 0.1 or start > b - 0.1 for a, b in spans[chosen])
        if end - start >= shortest and is_clear:
            chosen.append(int(index))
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
        sheet.write(Text(dimension.text, at, 3.0, "middle", dimension.axis * math.pi / 2))
    sheet.stroke(lines, THIN)
    sheet.stroke(ticks, Style(stroke=INK, width=0.3))
