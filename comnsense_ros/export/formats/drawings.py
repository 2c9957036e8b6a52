"""The drawing, to scale: an SVG or PNG for each storey, or one PDF with a page for each."""

from __future__ import annotations

from comnsense_ros.core.model.plan import Plan
from comnsense_ros.export.drawing.floor import floor_sheets, marked_places
from comnsense_ros.export.drawing.paper import paper_view
from comnsense_ros.export.drawing.schedules import schedule_sheets
from comnsense_ros.export.drawing.sheet import Sheet
from comnsense_ros.export.drawing.svg import sheets_to_svg
from comnsense_ros.export.formats.options import Files, Options


def svg_files(plan: Plan, options: Options) -> Files:
    sheets = zip(plan.levels, _sheets(plan, options), strict=True)
    return {f"level_{level.index}.svg": sheets_to_svg([sheet]) for level, sheet in sheets}


def png_files(plan: Plan, options: Options) -> Files:
    from comnsense_ros.export.drawing.printing import sheet_to_png

    sheets = zip(plan.levels, _sheets(plan, options), strict=True)
    return {f"level_{level.index}.png": sheet_to_png(sheet) for level, sheet in sheets}


def pdf_files(plan: Plan, options: Options) -> Files:
    from comnsense_ros.export.drawing.printing import sheets_to_pdf

    return {"plan.pdf": sheets_to_pdf([*_sheets(plan, options), *schedule_sheets(plan)])}


def _sheets(plan: Plan, options: Options) -> list[Sheet]:
    marked = marked_places(plan) if options.notes else []
    view = paper_view(plan, options.scale, options.paper, marked)
    return floor_sheets(plan, view, options.notes)
