"""Dimension chains outside the building: overall sizes, and the rooms along each side."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.export.drawing.paper import PaperView
from comnsense_ros.export.drawing.sheet import INK, Sheet, Style, Text
from comnsense_ros.export.measures import corners_of, extent_of
from comnsense_ros.export.text import is_approximate, length_text

GAPS = (10.0, 18.0)
"""The first and second rows lie these millimetres from the building."""
SHORTEST = 8.0
"""A dimension needs these millimetres for its figure."""
SAME = 0.05
"""A chain that only repeats other dimensions this closely is left out."""
DOUBTFUL_LENGTH = 0.1
"""An overall size with a larger tolerance is marked as approximate."""
NARROWEST = 0.8
"""A narrower part of a space is a niche, and no dimension ends in it."""
ASKEW = math.radians(2)


@dataclass(frozen=True, eq=False)
class Dimension:
    """In metres along an axis of the turned plan."""

    axis: int
    feet: Floats
    """(2, 2): the points on spaces' outlines that it runs between."""
    line: float
    """Where its own line lies on the other axis."""
    approximate: bool
    space: str | None = None

    @property
    def text(self) -> str:
        return length_text(float(np.ptp(self.feet[:, self.axis])), self.approximate)

    @property
    def ends(self) -> Floats:
        ends = self.feet.copy()
        ends[:, 1 - self.axis] = self.line
        return ends


def dimensions_of(level: Level, view: PaperView) -> list[Dimension]:
    """Dimensions run between the main faces of spaces, so none ends on a stray piece of wall."""
    if not level.spaces:
        return []
    turn, shortest = view.turn, SHORTEST / view.mm_per_metre
    everything = turn.apply(corners_of(level))
    sides = {-1: everything.min(axis=0), 1: everything.max(axis=0)}
    square = {space.id: box for space in level.spaces if (box := _box(space, turn)) is not None}
    spaces = [space for space in level.spaces if space.id in square]
    boxes = np.reshape(list(square.values()), (-1, 2, 2))
    outlines = [
        _corners(square[one.id]) if one.id in square else turn.apply(_main_corners(one))
        for one in level.spaces
    ]
    corners = np.concatenate(outlines)
    floors = shapely.STRtree(shapely.transform([one.outline for one in level.spaces], turn.apply))
    is_guess = np.repeat([one.status == "inferred" for one in level.spaces], [*map(len, outlines)])

    found = []
    for axis, first in ((0, 1), (1, -1)):
        # Of the corners at each end, a measured one, and else the nearest to the line.
        along, towards = corners[:, axis], corners[:, 1 - axis] * first
        at_ends = (np.flatnonzero(np.abs(along - at) < SAME) for at in (along.min(), along.max()))
        ends = [own[np.lexsort((-towards[own], is_guess[own]))[0]] for own in at_ends]
        stated = [overall := as_point(along[ends])]
        for outward in (first, -first):
            near, edge = int(outward > 0), float(sides[outward][1 - axis])
            rows = [edge + outward * gap / view.mm_per_metre for gap in GAPS]
            chain = _chain(boxes, floors, axis, near, edge, shortest)
            spans = [as_point(boxes[k, :, axis]) for k in chain]
            if all(np.abs(np.subtract(stated, span)).max(axis=1).min() < SAME for span in spans):
                chain = []
            stated += [as_point(boxes[k, :, axis]) for k in chain if not is_approximate(spaces[k])]
            for k in chain:
                feet, space = boxes[k].copy(), spaces[k]
                feet[:, 1 - axis] = boxes[k, near, 1 - axis]
                found.append(Dimension(axis, feet, rows[0], is_approximate(space), space.id))
            if outward == first and overall[1] - overall[0] >= shortest:
                doubtful = _overall_tolerance(level, turn, axis, overall) > DOUBTFUL_LENGTH
                doubtful |= bool(is_guess[ends].any())
                found.append(Dimension(axis, corners[ends], rows[bool(chain)], doubtful))
    return found


def _corners(box: Floats) -> Floats:
    return np.column_stack([box[[0, 1, 1, 0], 0], box[[0, 0, 1, 1], 1]])


def _main_corners(space: Space) -> Floats:
    core = space.outline.buffer(-NARROWEST / 2, join_style="mitre")
    body = core.buffer(NARROWEST / 2, join_style="mitre") & space.outline
    return shapely.get_coordinates(body or space.outline)


def _overall_tolerance(level: Level, turn: Pose2, axis: int, span: tuple[float, float]) -> float:
    """The combined tolerance of the walls at the two ends of a span."""
    places = turn.apply(ends_of(level.walls))[..., axis]
    at_ends = (np.flatnonzero(np.abs(places - end).max(axis=1) < 2 * SAME) for end in span)
    longest = (max(own, key=lambda k: level.walls[k].length) for own in at_ends if len(own))
    return math.hypot(*(level.walls[k].tolerance or 0.0 for k in longest))


def _box(space: Space, turn: Pose2) -> Floats | None:
    """The lower and upper corner of a rectangular space that is square to the sheet."""
    extent = extent_of(space.outline)
    frame = turn @ extent.frame
    if not extent.rectangular or abs(math.sin(2 * frame.yaw)) > 2 * ASKEW:
        return None
    sides = np.array([extent.length, extent.width])
    half = (sides if abs(math.cos(frame.yaw)) > 0.5 else sides[::-1]) / 2
    return np.add((frame.x, frame.y), [-half, half])


def _chain(
    boxes: Floats, floors: shapely.STRtree, axis: int, near: int, edge: float, shortest: float
) -> list[int]:
    """The boxes that no other space hides from this side, and that do not overlap."""
    views = boxes.copy()
    views[:, :, axis] += (NARROWEST / 2, -NARROWEST / 2)
    views[:, 0, 1 - axis], views[:, 1, 1 - axis] = boxes[:, near, 1 - axis], edge
    views[:, :, 1 - axis] += NARROWEST if near else -NARROWEST
    hidden = floors.query(shapely.box(*views.reshape(-1, 4).T), "intersects")[0]
    spans, chosen = boxes[:, :, axis], list[int]()
    lengths = spans[:, 1] - spans[:, 0]
    lengths[hidden] = 0
    for index in np.argsort(-lengths, kind="stable")[: np.sum(lengths >= shortest)]:
        start, end = as_point(spans[index])
        if np.all((end < spans[chosen, 0] + 0.2) | (start > spans[chosen, 1] - 0.2)):
            chosen.append(int(index))
    return chosen


def draw_dimensions(sheet: Sheet, dimensions: list[Dimension], view: PaperView) -> None:
    lines, extensions, ticks = [], [], []
    for one in dimensions:
        feet, ends = (at * view.mm_per_metre + view.shift for at in (one.feet, one.ends))
        outward = np.sign(ends - feet)
        lines.append(ends)
        extensions += list(np.stack([feet, ends + 1.5 * outward], axis=1))
        ticks += [(end - 0.8, end + 0.8) for end in ends]
        at = as_point(ends.mean(axis=0) + ((-2, 0) if one.axis else (0, 2)))
        sheet.write(Text(one.text, at, 2.8, "middle", one.axis * math.pi / 2))
    sheet.stroke(extensions, Style(stroke="#9aa4af", width=0.1))
    sheet.stroke(lines, Style(stroke=INK, width=0.13))
    sheet.stroke(ticks, Style(stroke=INK, width=0.3))
