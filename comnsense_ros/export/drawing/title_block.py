"""The strip along a sheet's foot: title, legend, scale bar and the frame's axes."""

from __future__ import annotations

import math

import numpy as np
import shapely

from comnsense_ros.core.geometry import Pose2, as_point
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.swings import leaves
from comnsense_ros.export.drawing import styles
from comnsense_ros.export.drawing.sheet import (
    FAINT_INK,
    INK,
    Sheet,
    Style,
    Text,
    box,
    circle,
    hatching,
    text_width,
)
from comnsense_ros.export.text import DOUBTFUL_AREA, counted, shortened, survey_dates_text

BLOCK_WIDTH = 297.0
BLOCK_HEIGHT = 42.0
BORDER = 6.0
LEFT = BORDER + 5
BAR_LENGTH = 50.0
SMALL = 2.9
RULE = Style(stroke=INK, width=0.3)
LEGEND = (
    (styles.ROOM, "Room"),
    (styles.HALLWAY, "Hallway"),
    (styles.INFERRED_SPACE, "Inferred space: not measured"),
    (styles.QUERY, "Scan here next"),
    (styles.WALL, "Wall, both faces measured"),
    (styles.ONE_FACED_WALL, "Wall, one face measured"),
    (styles.INFERRED_WALL, "Inferred wall"),
    (styles.LOW_WALL, "Balustrade or low wall"),
    (styles.OPENING, "Opening with no door"),
    (styles.DOOR, "Door (swing not measured)"),
    (styles.INFERRED_DOOR, "Inferred door"),
    (styles.WINDOW, "Window"),
    (styles.INFERRED_WINDOW, "Inferred window"),
    (styles.COLUMN, "Column"),
    (styles.STAIRS, "Stairs (steps not measured)"),
    (styles.OBSTACLE, "Obstacle"),
)
THIN = (
    *(styles.WALL, styles.ONE_FACED_WALL, styles.INFERRED_WALL, styles.LOW_WALL),
    *(styles.WINDOW, styles.INFERRED_WINDOW),
)


def draw_title_block(sheet: Sheet, plan: Plan, level: Level, scale: int, turn: float) -> None:
    right = sheet.width - BORDER
    sheet.fill([box(BORDER, BORDER, right - BORDER, sheet.height - 2 * BORDER)], RULE)
    sheet.stroke([[(BORDER, BLOCK_HEIGHT), (right, BLOCK_HEIGHT)]], RULE)

    heading = shortened(plan.project or sheet.title, 60)
    size = min(6.0, (right - 200 - LEFT) / text_width(heading, 1.1))
    sheet.write(Text(heading, (LEFT, 36.5), size, bold=True))
    lines = [plan.project and sheet.title, survey_dates_text(plan), *_summary(plan, level)]
    shown = [line for line in lines if line]
    for row, line in enumerate(shown):
        y = 30 - min(5.2, 20 / (len(shown) - 1)) * row
        sheet.write(Text(line, (LEFT, y), SMALL, colour=FAINT_INK))

    _draw_scale_bar(sheet, right - 82, scale)
    if plan.location:
        _draw_north(sheet, Pose2(right - 14, 23, turn + plan.location.north))
    else:
        _draw_axes(sheet, Pose2(right - 14, 24, turn))


def draw_legend(sheet: Sheet) -> None:
    """Draw the legend of the styles that the sheet has used so far."""
    used, left = {shape.style for shape in sheet.shapes}, sheet.width - BORDER - 196
    entries = [(style, meaning) for style, meaning in LEGEND if style in used]
    rows = max(5, math.ceil(len(entries) / 2))
    for number, (style, meaning) in enumerate(entries):
        x, y = left + 58 * (number // rows), 37 - min(6, 28 / (rows - 1)) * (number % rows)
        _draw_swatch(sheet, style, x, y)
        sheet.write(Text(meaning, (x + 10, y), SMALL))


def _summary(plan: Plan, level: Level) -> list[str]:
    measured = [space for space in level.spaces if space.status == "measured"]
    inferred = len(level.spaces) - len(measured)
    rooms = sum(space.kind == "room" for space in measured)
    area = sum(space.outline.area for space in measured)
    tolerance = math.hypot(*(space.area_tolerance or 0.0 for space in measured))
    # A 2D laser sees no floor and no heights; its level lies in its own plane.
    plane = "Floor" if any(wall.height for wall in level.walls) else "Drawn"
    elevation = round(level.elevation, 2) + 0.0
    return [
        f"Measured: {counted(rooms, 'room')}, {counted(len(measured) - rooms, 'hallway')}, "
        + (f"~{area:.0f} m²" if tolerance > DOUBTFUL_AREA * area else f"{area:.1f} m²"),
        f"Inferred: {counted(inferred, 'space') if inferred else 'no spaces'}",
        f"{plane} at z = {elevation:.2f} m in frame {shortened(plan.frame_id, 22)}",
        "Metres, between wall faces; ~ is approximate",
    ]


def _draw_swatch(sheet: Sheet, style: Style, x: float, y: float) -> None:
    if style in (styles.DOOR, styles.INFERRED_DOOR):
        hinge = np.array([x + 2, y - 2])
        sheet.stroke(hinge + 4 * leaves(np.zeros(2), *np.eye(2)), style)
    elif style == styles.OPENING:
        sheet.stroke([[(x, y), (x + 8, y)]], style)
    elif style == styles.QUERY:
        sheet.fill([circle((x + 4, y), 2.2)], style)
    elif style in THIN:
        sheet.fill([box(x, y - 0.8, 8, 1.6)], style)
        if style == styles.INFERRED_WALL:
            sheet.stroke(hatching(shapely.box(x, y - 0.8, x + 8, y + 0.8)), styles.HATCH)
    else:
        sheet.fill([box(x, y - 2, 8, 4)], style)


def _draw_scale_bar(sheet: Sheet, x: float, scale: int) -> None:
    rounds = (digit * 10.0**power for power in range(-3, 4) for digit in (1, 2, 5))
    step = max(mm for metres in rounds if (mm := 1000 * metres / scale) <= BAR_LENGTH / 5)
    sheet.write(Text(f"1:{scale} at full size", (x, 31), SMALL))
    for part in range(5):
        colour = "#ffffff" if part % 2 else INK
        sheet.fill([box(x + part * step, 23, step, 2)], Style(colour, INK, 0.18))
    for part in range(6) if step >= 8 else (0, 5):
        metres = f"{part * step * scale / 1000:g}{' m' if part == 5 else ''}"
        sheet.write(Text(metres, (x + part * step, 19.5), SMALL, "middle"))


def _draw_north(sheet: Sheet, frame: Pose2) -> None:
    sheet.fill([circle((frame.x, frame.y), 7)], Style(stroke=INK, width=0.18))
    sheet.fill([frame.apply([(7, 0), (-5.5, 3), (-3, 0), (-5.5, -3)])], Style(INK))
    sheet.write(Text("N", as_point(frame.apply((9.8, 0))), 3.4, "middle", bold=True))


def _draw_axes(sheet: Sheet, frame: Pose2) -> None:
    """Where north is unknown, the arrows show how the plan's own frame lies."""
    for name, axis in (("x", frame), ("y", frame @ Pose2(yaw=np.pi / 2))):
        sheet.stroke([axis.apply([(0, 0), (6, 0)])], RULE)
        sheet.fill([axis.apply([(5.5, -0.9), (8, 0), (5.5, 0.9)])], Style(INK))
        sheet.write(Text(name, as_point(axis.apply((10.2, 0))), SMALL, "middle"))
