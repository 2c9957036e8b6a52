"""DXF drawings for CAD: one for each storey, in metres in the plan's frame."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Iterable
from typing import Any

import ezdxf
import numpy as np
import shapely
from ezdxf import zoom
from ezdxf.enums import TextEntityAlignment

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.model.plan import Level, Plan, Status
from comnsense_ros.export.bodies import Bodies, bodies_of, rings_of, window_bodies
from comnsense_ros.export.door_symbols import door_symbols
from comnsense_ros.export.drawing.dimensions import GAPS, dimensions_of
from comnsense_ros.export.drawing.labels import LabelLine, labels_of, stairs_text
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.measures import corners_of, roomiest_point, upright_turn
from comnsense_ros.export.text import printable, survey_dates_text

BLACK, GREY, BLUE, GREEN, ORANGE = 7, 8, 150, 92, 30
LAYERS = {"WALLS": BLACK, "DOORS": GREEN, "ROOMS": BLUE, "HALLWAYS": BLUE, "LABELS": BLACK}
LAYERS |= {"WINDOWS": BLUE, "COLUMNS": BLACK, "STAIRS": GREY}
"""Each has a twin that ends in _INFERRED, which is orange and dashed."""
SEEN_FLOOR_COLOUR, OBSTACLE_COLOUR = 0xDCEBDC, 0xB08968
APPLICATION = "COMNSENSE"
LABEL_SIZE = 0.3
CAPITALS = 0.72
"""DXF sizes text by the height of its capitals."""
DIMENSION_STYLE = {
    **{"dimtxt": 0.2, "dimtsz": 0.08, "dimexe": 0.15, "dimexo": 0.4, "dimgap": 0.06},
    **{"dimtad": 1, "dimdec": 2, "dimzin": 0, "dimdsep": ord("."), "dimlfac": 1},
}
CONTROL_CODE = re.compile(r"%(?=[%<])|\\(?=[UMum]\+)|\^")
"""What CAD programs would read as a symbol or a field. A space after it keeps it text."""


def dxf_files(plan: Plan, options: Options) -> Files:
    turn = upright_turn(plan)
    return {f"level_{level.index}.dxf": _drawing(plan, level, turn) for level in plan.levels}


def _drawing(plan: Plan, level: Level, turn: Pose2) -> str:
    document = ezdxf.new("R2013", units=ezdxf.units.M)
    document.linetypes.add("DASHED", [0.25, 0.15, -0.1], description="Inferred")
    for name, colour in LAYERS.items():
        document.layers.add(name, color=colour)
        document.layers.add(f"{name}_INFERRED", color=ORANGE, linetype="DASHED")
    document.layers.add("WALLS_ASSUMED_THICKNESS", color=GREY)
    document.layers.add("DIMENSIONS", color=GREY)
    document.layers.add("SEEN_FLOOR", true_color=SEEN_FLOOR_COLOUR)
    document.layers.add("OBSTACLES", true_color=OBSTACLE_COLOUR)
    document.layers.add("TITLE", color=BLACK)
    document.styles.get("Standard").dxf.font = "arial.ttf"  # the default has Latin letters only
    document.appids.add(APPLICATION)
    document.dimstyles.new("METRES", DIMENSION_STYLE)
    model = document.modelspace()

    _add_areas(model, level.seen_floor.geoms, _on("SEEN_FLOOR"), outlined=False)
    obstacles = (one.outline for one in level.fixtures if one.kind == "obstacle")
    _add_areas(model, obstacles, _on("OBSTACLES"), outlined=False)
    bodies = bodies_of(level)
    symbols = door_symbols(level, bodies.doors)
    _add_spaces(model, level, labels_of(level, symbols, LABEL_SIZE, -turn.yaw))
    _add_walls(model, level, bodies)
    for door, symbol in zip(level.doors, symbols, strict=True):
        for line in (door.ends, *symbol):
            _tag(model.add_lwpolyline(line.tolist(), dxfattribs=_on("DOORS", door.status)), door.id)
    _add_heights(model, level, bodies, turn)
    _add_dimensions(model, level, turn)
    if len(corners := corners_of(level)):
        _add_title(model, plan, level, turn)
        zoom.window(model, (corners.min(axis=0) - 4).tolist(), (corners.max(axis=0) + 4).tolist())

    text = io.StringIO()
    document.write(text)
    return text.getvalue()


def _on(layer: str, status: Status = "measured") -> dict[str, str]:
    return {"layer": layer if status == "measured" else f"{layer}_INFERRED"}


def _tag(entity: Any, id_: str) -> None:
    """Extended data carries the feature's id, which a named space's label does not show."""
    entity.set_xdata(APPLICATION, [(1000, printable(id_)[:60])])


def _add_spaces(model: Any, level: Level, labels: list[list[LabelLine]]) -> None:
    for space, label in zip(level.spaces, labels, strict=True):
        layer = _on(f"{space.kind.upper()}S", space.status)
        for ring in rings_of(space.outline):
            _tag(model.add_lwpolyline(ring.tolist(), close=True, dxfattribs=layer), space.id)
        for line in label:
            _add_text(model, line, _on("LABELS", space.status), TextEntityAlignment.MIDDLE_CENTER)


def _add_text(model: Any, line: LabelLine, layer: dict[str, str], align: Any) -> None:
    model.add_text(
        CONTROL_CODE.sub(r"\g<0> ", printable(line.text)),
        height=CAPITALS * line.size,
        rotation=math.degrees(line.angle),
        dxfattribs=layer,
    ).set_placement(line.at, align=align)


def _add_title(model: Any, plan: Plan, level: Level, turn: Pose2) -> None:
    """Below the building and its dimensions."""
    x, y = turn.apply(corners_of(level)).min(axis=0)
    lines = filter(None, (plan.project, f"Level {level.index}", survey_dates_text(plan)))
    for row, text in enumerate(lines):
        at = as_point(turn.inverse().apply((x, y - 3.0 - 0.45 * row)))
        line = LabelLine(text, at, LABEL_SIZE, -turn.yaw)
        _add_text(model, line, _on("TITLE"), TextEntityAlignment.LEFT)


def _add_walls(model: Any, level: Level, bodies: Bodies) -> None:
    measured = np.array([wall.status == "measured" for wall in level.walls], dtype=bool)
    two_faced = np.array([wall.thickness > 0 for wall in level.walls], dtype=bool)
    _add_solids(model, bodies.walls[~measured], _on("WALLS", "inferred"), filled=False)
    _add_solids(model, bodies.walls[measured & ~two_faced], _on("WALLS_ASSUMED_THICKNESS"))
    _add_solids(model, bodies.walls[measured & two_faced], _on("WALLS"))
    for index in np.flatnonzero(measured & ~two_faced):
        wall = level.walls[index]
        _tag(model.add_lwpolyline(wall.ends.tolist(), dxfattribs=_on("WALLS")), wall.id)


def _add_heights(model: Any, level: Level, bodies: Bodies, turn: Pose2) -> None:
    for window, body in zip(level.windows, window_bodies(level, bodies.walls)[0], strict=True):
        model.add_lwpolyline(body.tolist(), close=True, dxfattribs=_on("WINDOWS", window.status))
    for fixture in level.fixtures:
        if fixture.kind == "column":
            _add_areas(model, [fixture.outline], _on("COLUMNS", fixture.status))
        elif fixture.kind == "stairs":
            layer, at = _on("STAIRS", fixture.status), roomiest_point(fixture.outline)
            _add_areas(model, [fixture.outline], layer, filled=False)
            line = LabelLine(stairs_text(fixture, level), at, LABEL_SIZE * 0.7, -turn.yaw)
            _add_text(model, line, layer, TextEntityAlignment.MIDDLE_CENTER)


def _add_solids(model: Any, bodies: Floats, layer: dict[str, str], filled: bool = True) -> None:
    merged = shapely.union_all(shapely.polygons(bodies), grid_size=1e-4).simplify(1e-3)
    _add_areas(model, shapely.get_parts(merged), layer, filled=filled)


def _add_areas(
    model: Any,
    areas: Iterable[shapely.Polygon],
    layer: dict[str, str],
    *,
    filled: bool = True,
    outlined: bool = True,
) -> None:
    for part in areas:
        rings = [ring.tolist() for ring in rings_of(part)]
        if filled and rings:
            hatch = model.add_hatch(color=ezdxf.const.BYLAYER, dxfattribs=layer)
            for number, ring in enumerate(rings):
                hatch.paths.add_polyline_path(ring, flags=int(number == 0))
        for ring in rings if outlined else ():
            model.add_lwpolyline(ring, close=True, dxfattribs=layer)


def _add_dimensions(model: Any, level: Level, turn: Pose2) -> None:
    for dimension in dimensions_of(level, turn, shortest=0.9):
        start, end = turn.inverse().apply(dimension.feet).tolist()
        # The distance counts to the left of start-to-end, and the gaps are those of 1:100.
        left = dimension.outward * (-1 if dimension.axis else 1)
        model.add_aligned_dim(
            start,
            end,
            distance=left * GAPS[dimension.row] / 10,
            text=dimension.text if dimension.approximate else "<>",
            dimstyle="METRES",
            dxfattribs=_on("DIMENSIONS"),
        ).render()
