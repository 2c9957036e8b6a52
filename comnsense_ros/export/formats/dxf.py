"""DXF drawings for CAD: one for each storey, in metres in the plan's frame."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable
from itertools import chain
from typing import Any

import ezdxf
import numpy as np
import shapely
from ezdxf import bbox, zoom
from ezdxf.enums import TextEntityAlignment
from ezdxf.math import BoundingBox
from shapely import Polygon

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.plan import Level, Plan, Status
from comnsense_ros.export.bodies import Bodies, bodies_of, rings_of
from comnsense_ros.export.door_symbols import door_symbols, hangings_of
from comnsense_ros.export.drawing.dimensions import dimensions_of
from comnsense_ros.export.drawing.labels import LabelLine, door_tags, labels_of, stairs_label
from comnsense_ros.export.drawing.paper import PaperView, paper_view
from comnsense_ros.export.drawing.sheet import Sheet
from comnsense_ros.export.drawing.title_block import draw_title_block
from comnsense_ros.export.formats import dxf_document as cad
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.heights import rise_of
from comnsense_ros.export.masonry import apart, footprints_of
from comnsense_ros.export.stairs import arrow_of, treads_of
from comnsense_ros.export.text import printable

WINDOW = np.array([(0, 0.5), (1, 0.5), (1, 1), (0, 1), (0, 0), (1, 0), (1, 0.5)])


def dxf_files(plan: Plan, options: Options) -> Files:
    view = paper_view(plan, options.scale, options.paper)
    return {f"level_{level.index}.dxf": _drawing(plan, level, view) for level in plan.levels}


def _drawing(plan: Plan, level: Level, view: PaperView) -> str:
    document = cad.new_document(view)
    model, bodies = document.modelspace(), bodies_of(level)
    _add_areas(model, level.seen_floor.geoms, "SEEN_FLOOR", None, outlined=False)
    for one in level.fixtures:
        if one.kind == "obstacle":
            _add_areas(model, [one.outline], "OBSTACLES", one.id, outlined=False)
    symbols = door_symbols(level, bodies.doors)
    for space, label in zip(level.spaces, labels_of(level, symbols, view), strict=True):
        layer = _on(f"{space.kind.upper()}S", space.status)
        _add_areas(model, [space.outline], layer, space.id, filled=False)
        for line in label:
            _add_text(model, line, _on("LABELS", space.status), space.id)
    _add_walls(model, level, bodies)
    _add_doors(model, level, bodies, door_tags(level, symbols, view))
    _add_windows(model, level, bodies)
    _add_fixtures(model, plan, level, view)
    _add_dimensions(model, level, view)
    # ezdxf's own search through all entities would be a quarter of the export.
    outlines = [level.seen_floor, *(one.outline for one in level.spaces + level.fixtures)]
    points = [shapely.get_coordinates(outlines), *bodies.walls, *chain.from_iterable(symbols)]
    dimensioned = bbox.extents(model.query("DIMENSION"), fast=True)
    extents = BoundingBox([*dimensioned, *np.vstack(points).tolist()])
    if extents.has_data:
        model.reset_extents(extents.extmin, extents.extmax)
        document.header["$EXTMIN"], document.header["$EXTMAX"] = extents.extmin, extents.extmax
        zoom.window(model, extents.extmin, extents.extmax)

    sheet = Sheet(f"Floor plan, level {level.index}", *view.size)
    draw_title_block(sheet, plan, level, view.scale, view.turn.yaw)
    cad.add_paper(document, sheet, view)
    text = io.StringIO()
    document.write(text)
    return text.getvalue()


def _on(layer: str, status: Status) -> str:
    return layer if status == "measured" else f"{layer}_INFERRED"


def _tag(entity: Any, id_: str | None) -> None:
    """Extended data carries the feature's id."""
    if id_ is not None:
        entity.set_xdata(cad.APPLICATION, [(1000, printable(id_)[:60])])


def _add_text(model: Any, line: LabelLine, layer: str, id_: str) -> None:
    _tag(cad.text_entity(model, line.text, line.at, line.size, line.angle, layer), id_)


def _add_line(model: Any, line: Floats, layer: str, id_: str) -> None:
    _tag(model.add_lwpolyline(line.tolist(), dxfattribs={"layer": layer}), id_)


def _add_areas(
    model: Any,
    areas: Iterable[Polygon],
    layer: str,
    id_: str | None,
    *,
    filled: bool = True,
    outlined: bool = True,
) -> None:
    for part in filter(None, areas):
        rings = [ring.tolist() for ring in rings_of(part)]
        if filled:
            hatch = model.add_hatch(color=ezdxf.const.BYLAYER, dxfattribs={"layer": layer})
            if layer == "WALLS_INFERRED":
                hatch.set_pattern_fill("ANSI31", ezdxf.const.BYLAYER, angle=10, scale=0.025)
            for number, ring in enumerate(rings):
                hatch.paths.add_polyline_path(ring, flags=int(number == 0))
            _tag(hatch, id_)
        for ring in rings if outlined else ():
            _tag(model.add_lwpolyline(ring, close=True, dxfattribs={"layer": layer}), id_)


def _add_walls(model: Any, level: Level, bodies: Bodies) -> None:
    for wall, parts in zip(level.walls, apart(footprints_of(level, bodies), level), strict=True):
        if wall.status == "measured" and not wall.thickness:
            _add_areas(model, parts, "WALLS_ASSUMED_THICKNESS", wall.id)
            _add_line(model, wall.ends, "WALLS", wall.id)
        else:
            _add_areas(model, parts, _on("WALLS", wall.status), wall.id)
    for opening in level.openings:
        _add_line(model, opening.ends, _on("OPENINGS", opening.status), opening.id)


def _add_doors(model: Any, level: Level, bodies: Bodies, tags: list[LabelLine]) -> None:
    for door, one, tag in zip(level.doors, hangings_of(level, bodies.doors), tags, strict=True):
        axes = np.array([one.latch - one.hinge, one.side * math.dist(one.hinge, one.latch)])
        unit = [(line - one.hinge) @ np.linalg.inv(axes) for line in one.lines]
        name = "DOOR_DOUBLE" if len(unit) > 1 else "DOOR"
        name = {90: name, 0: "DOOR_SLIDING"}.get(one.angle, f"{name}_{one.angle}")
        block = cad.insert(model, name, unit, one.hinge, axes, _on("DOORS", door.status))
        _name(block, tag, door.id)


def _add_windows(model: Any, level: Level, bodies: Bodies) -> None:
    for window, body in zip(level.windows, bodies.windows, strict=True):
        axes, layer = body[[1, 3]] - body[0], _on("WINDOWS", window.status)
        block = cad.insert(model, "WINDOW", [WINDOW], body[0], axes, layer)
        _name(block, LabelLine(window.id, window.start, 0.2, 0), window.id).is_invisible = True


def _name(block: Any, tag: LabelLine, id_: str) -> Any:
    looks = {"height": cad.CAPITALS * tag.size, "rotation": math.degrees(tag.angle)}
    mark = block.add_attrib(
        "ID", cad.as_text(tag.text), dxfattribs=looks | {"layer": block.dxf.layer}
    )
    _tag(block, id_)
    return mark.set_placement(tag.at, align=TextEntityAlignment.MIDDLE_CENTER)


def _add_fixtures(model: Any, plan: Plan, level: Level, view: PaperView) -> None:
    for one in level.fixtures:
        if one.kind == "column":
            _add_areas(model, [one.outline], _on("COLUMNS", one.status), one.id)
        elif one.kind == "stairs":
            layer, rise = _on("STAIRS", one.status), rise_of(one, level, plan)
            _add_areas(model, treads_of(one, rise), layer, one.id, filled=False)
            for line in arrow_of(one, rise):
                _add_line(model, line, layer, one.id)
            _add_text(model, stairs_label(one, level, view), layer, one.id)


def _add_dimensions(model: Any, level: Level, view: PaperView) -> None:
    back = view.turn.inverse()
    for one in dimensions_of(level, view):
        dimension = model.add_linear_dim(
            back.apply(one.ends[0]).tolist(),
            *back.apply(one.feet).tolist(),
            angle=math.degrees(back.yaw) + 90 * one.axis,
            text=one.text if one.approximate else "<>",
            dimstyle="METRES",
            dxfattribs={"layer": "DIMENSIONS"},
        )
        dimension.render()
        _tag(dimension.dimension, one.space or f"level_{level.index}")
