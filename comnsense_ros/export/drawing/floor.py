"""A storey's drawing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Point, as_point
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.export.bodies import Bodies, bodies_of, middles_of, rings_of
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
from comnsense_ros.export.drawing.title_block import draw_title_block
from comnsense_ros.export.heights import low_walls, rise_of
from comnsense_ros.export.masonry import footprints_of, merged
from comnsense_ros.export.stairs import arrow_of, treads_of

MARKED_QUERIES = 5
PIN = 2.4  # mm, the radius of a query's mark


def floor_sheets(plan: Plan, view: PaperView, notes: bool = False) -> list[Sheet]:
    """Each level gets a sheet. `notes` adds the obstacles, and the best places to scan next."""
    sheets = []
    for level in plan.levels or (Level(0, 0.0),):
        sheet = Sheet(f"Floor plan, level {level.index}", *view.size)
        bodies = bodies_of(level)
        symbols = door_symbols(level, bodies.doors)
        # First, so that the building hides the extension lines that cross it.
        draw_dimensions(sheet, dimensions_of(level, view), view)
        asked = (one.stand for one in level.queries if notes and one.rank <= MARKED_QUERIES)
        pins = [circle(at, PIN / view.mm_per_metre) for at in asked]
        _draw_spaces(sheet, level, [*symbols, pins], view)
        sheet.fill(view(bodies.doors), styles.DOORWAY)
        sheet.fill(view(bodies.openings), styles.DOORWAY)
        sheet.stroke(view(ends_of(level.openings)), styles.OPENING)
        if notes:
            obstacles = (one.outline for one in level.fixtures if one.kind == "obstacle")
            sheet.fill(_rings(obstacles, view), styles.OBSTACLE)
        _draw_stairs(sheet, plan, level, view)
        _draw_walls(sheet, level, bodies, view)
        _draw_fittings(sheet, level, bodies, symbols, view)
        if notes:
            _draw_queries(sheet, level, view)
        draw_title_block(sheet, plan, level, view.scale, view.turn.yaw)
        sheets.append(sheet)
    return sheets


def survey_sheets(plan: Plan) -> list[Sheet]:
    """The drawing of a results folder, which is for the screen and has the notes."""
    return floor_sheets(plan, screen_view(plan, marked_places(plan)), notes=True)


def marked_places(plan: Plan) -> list[Point]:
    queries = (query for level in plan.levels for query in level.queries)
    return [query.stand for query in queries if query.rank <= MARKED_QUERIES]


def _rings(areas: Iterable[Polygon], view: PaperView) -> Iterator[Floats]:
    return (view(ring) for area in areas if area for ring in rings_of(area))


def _write(sheet: Sheet, line: LabelLine, view: PaperView, colour: str, bold: bool = False) -> None:
    at, angle = as_point(view(line.at)), line.angle + view.turn.yaw
    sheet.write(Text(line.text, at, line.size * view.mm_per_metre, "middle", angle, colour, bold))


def _draw_spaces(sheet: Sheet, level: Level, symbols: list[list[Floats]], view: PaperView) -> None:
    for space, label in zip(level.spaces, labels_of(level, symbols, view), strict=True):
        inferred = space.status == "inferred"
        style = styles.ROOM if space.kind == "room" else styles.HALLWAY
        sheet.fill(_rings([space.outline], view), styles.INFERRED_SPACE if inferred else style)
        for i, line in enumerate(label):
            colour = styles.INFERRED_INK if inferred else FAINT_INK if i else INK
            _write(sheet, line, view, colour, bold=i == 0)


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
