"""A storey's drawing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Point, as_point
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, lines_of
from comnsense_ros.core.model.floor_graph import THICKEST_WALL
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.export.bodies import Bodies, bodies_of, doorways_of, middles_of, rings_of
from comnsense_ros.export.door_symbols import door_symbols
from comnsense_ros.export.drawing import styles
from comnsense_ros.export.drawing.dimensions import dimensions_of, draw_dimensions
from comnsense_ros.export.drawing.labels import (
    LabelLine,
    door_tags,
    labels_of,
    stairs_label,
)
from comnsense_ros.export.drawing.paper import PaperView, screen_view
from comnsense_ros.export.drawing.sheet import FAINT_INK, INK, Sheet, Style, Text, circle, hatching
from comnsense_ros.export.drawing.svg import marks_of, stacked
from comnsense_ros.export.drawing.title_block import draw_legend, draw_title_block
from comnsense_ros.export.heights import low_walls, rise_of
from comnsense_ros.export.masonry import footprints_of, merged
from comnsense_ros.export.parts import Piece, part
from comnsense_ros.export.stairs import arrow_of, treads_of

MARKED_QUERIES = 5
PIN = 2.4  # mm, the radius of a query's mark


def floor_sheets(plan: Plan, view: PaperView, notes: bool = False) -> list[Sheet]:
    """Each level gets a sheet. `notes` adds the obstacles, and the best places to scan next."""
    sheets = []
    for level in plan.levels or (Level(0, 0.0),):
        floor = _Floor(plan, level, view, notes)
        sheets.append(sheet := floor.building())
        sheet.texts += (text for space in level.spaces for text in floor.label(space).texts)
        draw_title_block(sheet, plan, level, view.scale, view.turn.yaw)
    return sheets


def survey_drawing(plan: Plan) -> Iterator[Piece]:
    """The SVG of a results folder, which is for the screen and has the notes."""
    view = screen_view(plan, marked_places(plan))
    placing = repr((view.turn, view.scale, view.shift.tolist(), view.size))
    pages = []
    for level in plan.levels or (Level(0, 0.0),):
        floor, revision = _Floor(plan, level, view, notes=True), level.revision.shape
        rises = [rise_of(one, level, plan) for one in level.fixtures if one.kind == "stairs"]
        marks: list[Piece] = [part(partial(_svg, floor.building), revision, placing, rises)]
        for one in level.spaces:
            label = partial(_svg, floor.label, one)
            marks.append(part(label, revision, placing, one.id, one.name))
        draw_title_block(sheet := floor.sheet(), plan, level, view.scale, view.turn.yaw)
        pages.append((sheet, [*marks, marks_of(sheet)]))
    return stacked(pages, to_scale=False)


def _svg(draw: Callable[..., Sheet], *arguments: object) -> str:
    return marks_of(draw(*arguments))


class _Floor:
    """A level's drawing. Its labels are drawn apart, as only they change with a name."""

    def __init__(self, plan: Plan, level: Level, view: PaperView, notes: bool) -> None:
        self._plan, self._level, self._view, self._notes = plan, level, view, notes
        asked = (one.stand for one in level.queries if notes and one.rank <= MARKED_QUERIES)
        self._pins = [circle(at, PIN / view.mm_per_metre) for at in asked]
        self._labels: dict[str, list[LabelLine]] = {}

    def sheet(self) -> Sheet:
        return Sheet(f"Floor plan, level {self._level.index}", *self._view.size)

    def building(self) -> Sheet:
        level, view, sheet = self._level, self._view, self.sheet()
        bodies = bodies_of(level)
        symbols = door_symbols(level, bodies.doors)
        labels = labels_of(level, [*symbols, self._pins], view)
        self._labels = {one.id: label for one, label in zip(level.spaces, labels, strict=True)}
        # First, so that the building hides the extension lines that cross it.
        draw_dimensions(sheet, dimensions_of(level, view), view)
        for space in level.spaces:
            style = styles.ROOM if space.kind == "room" else styles.HALLWAY
            style = styles.INFERRED_SPACE if space.status == "inferred" else style
            sheet.fill(_rings([space.outline], view), style)
        sheet.fill(view(bodies.doors), styles.DOORWAY)
        sheet.fill(view(bodies.openings), styles.DOORWAY)
        sheet.stroke(view(ends_of(level.openings)), styles.OPENING)
        if self._notes:
            obstacles = (one.outline for one in level.fixtures if one.kind == "obstacle")
            sheet.fill(_rings(obstacles, view), styles.OBSTACLE)
        _draw_stairs(sheet, self._plan, level, view)
        _draw_walls(sheet, level, bodies, view)
        _draw_fittings(sheet, level, bodies, symbols, view)
        if self._notes:
            _draw_queries(sheet, level, view)
        draw_legend(sheet)
        return sheet

    def label(self, space: Space) -> Sheet:
        sheet, is_inferred = self.sheet(), space.status == "inferred"
        for row, line in enumerate(self._labels.get(space.id) or self._lone_label(space)):
            colour = styles.INFERRED_INK if is_inferred else FAINT_INK if row else INK
            _write(sheet, line, self._view, colour, bold=row == 0)
        return sheet

    def _lone_label(self, space: Space) -> list[LabelLine]:
        """One space's label, for which only the doors near it are hung."""
        level, ends = self._level, ends_of(self._level.doors)
        reach = lengths_of(ends) + 2 * THICKEST_WALL
        is_near = shapely.distance(space.outline, lines_of(ends)) < reach
        level = replace(level, doors=tuple(compress(level.doors, is_near)))
        symbols = door_symbols(level, doorways_of(level))
        return labels_of(replace(level, spaces=(space,)), [*symbols, self._pins], self._view)[0]


def marked_places(plan: Plan) -> list[Point]:
    queries = (query for level in plan.levels for query in level.queries)
    return [query.stand for query in queries if query.rank <= MARKED_QUERIES]


def _rings(areas: Iterable[Polygon], view: PaperView) -> Iterator[Floats]:
    return (view(ring) for area in areas if area for ring in rings_of(area))


def _write(sheet: Sheet, line: LabelLine, view: PaperView, colour: str, bold: bool = False) -> None:
    at, angle = as_point(view(line.at)), line.angle + view.turn.yaw
    sheet.write(Text(line.text, at, line.size * view.mm_per_metre, "middle", angle, colour, bold))


def _draw_walls(sheet: Sheet, level: Level, bodies: Bodies, view: PaperView) -> None:
    footprints, low = footprints_of(level, bodies), low_walls(level)
    groups: dict[Style, list[int]] = {
        style: []
        for style in (styles.LOW_WALL, styles.INFERRED_WALL, styles.ONE_FACED_WALL, styles.WALL)
    }
    for index, wall in enumerate(level.walls):
        style = styles.WALL if wall.thickness else styles.ONE_FACED_WALL
        style = styles.LOW_WALL if wall.id in low else style
        groups[styles.INFERRED_WALL if wall.status == "inferred" else style].append(index)
    for style, own in groups.items():
        solids = merged(footprints[own])
        sheet.fill(_rings(solids, view), style)
        if style == styles.INFERRED_WALL:
            hatched = (hatching(shapely.transform(solid, view)) for solid in solids)
            sheet.stroke((line for lines in hatched for line in lines), styles.HATCH)


def _draw_fittings(
    sheet: Sheet, level: Level, bodies: Bodies, symbols: list[list[Floats]], view: PaperView
) -> None:
    columns = (one.outline for one in level.fixtures if one.kind == "column")
    sheet.fill(_rings(columns, view), styles.COLUMN)
    for window, body in zip(level.windows, view(bodies.windows), strict=True):
        style = styles.WINDOW if window.status == "measured" else styles.INFERRED_WINDOW
        sheet.fill([body], style)
        sheet.stroke([middles_of(body)], style)
    for door, symbol, tag in zip(
        level.doors, symbols, door_tags(level, symbols, view), strict=True
    ):
        style = styles.DOOR if door.status == "measured" else styles.INFERRED_DOOR
        sheet.stroke(map(view, symbol), style)
        _write(sheet, tag, view, FAINT_INK)


def _draw_stairs(sheet: Sheet, plan: Plan, level: Level, view: PaperView) -> None:
    for stairs in (one for one in level.fixtures if one.kind == "stairs"):
        rise = rise_of(stairs, level, plan)
        sheet.fill(_rings(treads_of(stairs, rise), view), styles.STAIRS)
        sheet.stroke(map(view, arrow_of(stairs, rise)), Style(stroke=INK, width=0.2))
        _write(sheet, stairs_label(stairs, level, view), view, INK)


def _draw_queries(sheet: Sheet, level: Level, view: PaperView) -> None:
    for query in level.queries:
        if query.rank <= MARKED_QUERIES:
            at = as_point(view(query.stand))
            sheet.fill([circle(at, PIN)], styles.QUERY)
            sheet.write(Text(str(query.rank), at, 3.0, "middle", colour="#ffffff", bold=True))
