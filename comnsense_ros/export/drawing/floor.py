"""A storey's drawing."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.export.bodies import bodies_of, rings_of, window_bodies
from comnsense_ros.export.door_symbols import door_symbols
from comnsense_ros.export.drawing import styles
from comnsense_ros.export.drawing.dimensions import dimensions_of, draw_dimensions
from comnsense_ros.export.drawing.labels import labels_of, stairs_text
from comnsense_ros.export.drawing.sheet import FAINT_INK, INK, Sheet, Text, circle
from comnsense_ros.export.drawing.title_block import BLOCK_HEIGHT, BLOCK_WIDTH, draw_title_block
from comnsense_ros.export.measures import corners_of, roomiest_point, upright_turn

PAPERS = ((297, 210), (420, 297), (594, 420), (841, 594), (1189, 841))
"""They run from A4 to A0."""
MARGIN = 34.0
"""It leaves room around the building for its dimensions."""
LABEL_SIZE = 3.6
MARKED_QUERIES = 5


@dataclass(frozen=True, eq=False)
class PaperView:
    """Where the plan lies on the paper."""

    turn: Pose2
    scale: int
    shift: Floats

    @property
    def mm_per_metre(self) -> float:
        return 1000 / self.scale

    def __call__(self, points: ArrayLike) -> Floats:
        return self.turn.apply(points) * self.mm_per_metre + self.shift


def floor_sheets(plan: Plan, on_paper: bool = False, queries: bool = False) -> list[Sheet]:
    """Each level gets a sheet, all at one scale and position so that they overlay.

    `on_paper` pads them to an ISO size. `queries` marks the best places to scan next.
    """
    levels = plan.levels or (Level(0, 0.0),)
    turn = upright_turn(plan)
    stands = [query.stand for level in levels for query in level.queries if queries]
    corners = np.concatenate([*map(corners_of, levels), np.reshape(stands, (-1, 2))])
    corners = turn.apply(corners if len(corners) else np.zeros((1, 2)))
    low, high = corners.min(axis=0), corners.max(axis=0)
    scale = _scale(*(high - low))
    width, height = (high - low) * 1000 / scale + 2 * MARGIN + (0, BLOCK_HEIGHT)
    width = max(width, BLOCK_WIDTH)
    if on_paper:
        holding = (paper for paper in PAPERS if paper[0] >= width and paper[1] >= height)
        width, height = next(holding, (width, height))
    centre = np.array([width, height + BLOCK_HEIGHT]) / 2
    view = PaperView(turn, scale, centre - (low + high) * 500 / scale)

    sheets = []
    for level in levels:
        sheet = Sheet(f"Floor plan, level {level.index}", width, height)
        bodies = bodies_of(level)
        symbols = door_symbols(level, bodies.doors)
        sheet.fill(view(bodies.doors), styles.DOORWAY)
        _draw_spaces(sheet, level, symbols, view)
        _draw_fixtures(sheet, level, view)
        _draw_walls(sheet, level, bodies.walls, view)
        _draw_windows(sheet, level, bodies.walls, view)
        for door, symbol in zip(level.doors, symbols, strict=True):
            style = styles.DOOR if door.status == "measured" else styles.INFERRED_DOOR
            sheet.stroke(map(view, symbol), style)
        dimensions = dimensions_of(level, turn, shortest=9 / view.mm_per_metre)
        draw_dimensions(sheet, dimensions, view.mm_per_metre, view.shift)
        if queries:
            _draw_queries(sheet, level, view)
        draw_title_block(sheet, plan, level, scale, turn.yaw)
        sheets.append(sheet)
    return sheets


def _scale(width: float, height: float) -> int:
    """It is 1:100 while that fits on A0. Beyond, sheets grow to the 5 m that PDF readers take."""
    if max(width, height) <= 14:
        return 50
    if width <= 110 and height <= 70:
        return 100
    needed = max(width, height) / 4.8
    decade = 10 ** max(2, math.floor(math.log10(needed)))
    return next(int(step * decade) for step in (2, 5, 10) if step * decade >= needed)


def _draw_spaces(sheet: Sheet, level: Level, symbols: list[list[Floats]], view: PaperView) -> None:
    size = (LABEL_SIZE if view.scale <= 100 else 2.4) / view.mm_per_metre
    labels = labels_of(level, symbols, size, -view.turn.yaw)
    for space, label in zip(level.spaces, labels, strict=True):
        inferred = space.status == "inferred"
        style = styles.ROOM if space.kind == "room" else styles.HALLWAY
        sheet.fill(map(view, rings_of(space.outline)), styles.INFERRED_SPACE if inferred else style)
        for i, line in enumerate(label):
            colour = styles.INFERRED_INK if inferred else FAINT_INK if i else INK
            at, angle = as_point(view(line.at)), line.angle + view.turn.yaw
            height = line.size * view.mm_per_metre
            sheet.write(Text(line.text, at, height, "middle", angle, colour, bold=i == 0))


def _draw_walls(sheet: Sheet, level: Level, bodies: Floats, view: PaperView) -> None:
    walls = view(bodies)
    measured = np.array([wall.status == "measured" for wall in level.walls], dtype=bool)
    two_faced = np.array([wall.thickness > 0 for wall in level.walls], dtype=bool)
    faces = view(ends_of(level.walls))
    sheet.fill(walls[~measured], styles.INFERRED_WALL)
    sheet.fill(walls[measured & ~two_faced], styles.ONE_FACED_WALL)
    sheet.stroke(faces[measured & ~two_faced], styles.FACE)
    sheet.fill(walls[measured & two_faced], styles.WALL)


def _draw_windows(sheet: Sheet, level: Level, walls: Floats, view: PaperView) -> None:
    for window, body in zip(level.windows, view(window_bodies(level, walls)[0]), strict=True):
        style = styles.WINDOW if window.status == "measured" else styles.INFERRED_WINDOW
        sheet.fill([body], style)
        sheet.stroke([(body[:2] + body[:1:-1]) / 2], style)


def _draw_fixtures(sheet: Sheet, level: Level, view: PaperView) -> None:
    looks = {"obstacle": styles.OBSTACLE, "stairs": styles.STAIRS, "column": styles.COLUMN}
    for kind, style in looks.items():
        own = [fixture for fixture in level.fixtures if fixture.kind == kind]
        sheet.fill((view(ring) for fixture in own for ring in rings_of(fixture.outline)), style)
        for stairs in own if kind == "stairs" else ():
            at = as_point(view(roomiest_point(stairs.outline)))
            sheet.write(Text(stairs_text(stairs, level), at, 2.4, "middle", colour=style.stroke))


def _draw_queries(sheet: Sheet, level: Level, view: PaperView) -> None:
    for query in level.queries:
        if query.rank <= MARKED_QUERIES:
            at = as_point(view(query.stand))
            sheet.fill([circle(at, 2.4)], styles.QUERY)
            sheet.write(Text(str(query.rank), at, 3.0, "middle", colour="#ffffff", bold=True))
