"""The parts of a DXF file that do not depend on the plan: layers, blocks and the paper layout."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any

import ezdxf
import numpy as np
from ezdxf.enums import TextEntityAlignment

from comnsense_ros.core.geometry import Floats, Point
from comnsense_ros.export.drawing.paper import PaperView
from comnsense_ros.export.drawing.sheet import INK, Sheet
from comnsense_ros.export.drawing.title_block import BLOCK_HEIGHT, BORDER
from comnsense_ros.export.text import printable

BLACK, GREY, BLUE, GREEN, ORANGE = 7, 8, 150, 92, 30
LAYERS = {"WALLS": BLACK, "DOORS": GREEN, "ROOMS": BLUE, "HALLWAYS": BLUE, "LABELS": BLACK}
LAYERS |= {"WINDOWS": BLUE, "COLUMNS": BLACK, "STAIRS": GREY, "OPENINGS": GREY}
"""Each has a twin that ends in _INFERRED, which is orange and dashed."""
PLAIN_LAYERS = {"WALLS_ASSUMED_THICKNESS": GREY, "DIMENSIONS": GREY, "TITLE": BLACK}
EVIDENCE_LAYERS = {"SEEN_FLOOR": 0xDCEBDC, "OBSTACLES": 0xB08968}
APPLICATION = "COMNSENSE"
CAPITALS = 0.72
"""DXF sizes text by the height of its capitals."""
_DIMENSION_SIZES = {"dimtxt": 2.0, "dimtsz": 0.8, "dimexe": 1.5, "dimexo": 4.0, "dimgap": 0.6}
_DIMENSION_STYLE = {"dimtad": 1, "dimdec": 2, "dimzin": 0, "dimdsep": ord("."), "dimlfac": 1}
_ALIGNMENTS = {"start": "MIDDLE_LEFT", "middle": "MIDDLE_CENTER", "end": "MIDDLE_RIGHT"}
_CONTROL_CODE = re.compile(r"%(?=[%<])|\\(?=[UMum]\+)|\^")
"""What CAD programs would read as a symbol or a field. A space after it keeps it text."""


def new_document(view: PaperView) -> Any:
    document = ezdxf.new("R2013", units=ezdxf.units.M)
    document.linetypes.add("DASHED", [0.25, 0.15, -0.1], description="Inferred")
    for name, colour in LAYERS.items():
        document.layers.add(name, color=colour)
        document.layers.add(f"{name}_INFERRED", color=ORANGE, linetype="DASHED")
    document.layers.get("OPENINGS").dxf.linetype = "DASHED"
    for name, colour in PLAIN_LAYERS.items():
        document.layers.add(name, color=colour)
    for name, colour in EVIDENCE_LAYERS.items():
        document.layers.add(name, true_color=colour)
    document.styles.get("Standard").dxf.font = "arial.ttf"  # the default has Latin letters only
    document.appids.add(APPLICATION)
    sizes = {name: mm / view.mm_per_metre for name, mm in _DIMENSION_SIZES.items()}
    document.dimstyles.new("METRES", sizes | _DIMENSION_STYLE)
    return document


def text_entity(
    layout: Any, text: str, at: Point, size: float, angle: float, layer: str, anchor: str = "middle"
) -> Any:
    entity = layout.add_text(
        as_text(text),
        height=CAPITALS * size,
        rotation=math.degrees(angle),
        dxfattribs={"layer": layer},
    )
    return entity.set_placement(at, align=TextEntityAlignment[_ALIGNMENTS[anchor]])


def as_text(text: str) -> str:
    return _CONTROL_CODE.sub(r"\g<0> ", printable(text))


def insert(
    layout: Any, name: str, lines: Iterable[Floats], origin: Floats, axes: Floats, layer: str
) -> Any:
    """A block of these lines, whose unit square lies along the (2, 2) `axes`."""
    if name not in layout.doc.blocks:
        block = layout.doc.blocks.new(name)
        block.add_attdef("ID", (0.5, 0.5), dxfattribs={"height": 0.15})
        for line in lines:
            block.add_lwpolyline(line.round(6).tolist())
    width = math.hypot(*axes[0])
    placement = {
        "xscale": width,
        "yscale": float(np.linalg.det(axes)) / width,
        "rotation": math.degrees(math.atan2(axes[0, 1], axes[0, 0])),
    }
    return layout.add_blockref(name, origin.tolist(), {"layer": layer, **placement})


def add_paper(document: Any, sheet: Sheet, view: PaperView) -> None:
    """The sheet's marks lie around a viewport, which shows the plan upright and to scale."""
    document.layouts.rename("Layout1", "Plan")
    paper = document.layouts.get("Plan")
    paper.page_setup(size=view.size, margins=(0, 0, 0, 0), units="mm")
    low, high = np.array([BORDER, BLOCK_HEIGHT]), np.subtract(view.size, BORDER)
    centre, size = (low + high) / 2, high - low
    seen = (centre - view.shift) / view.mm_per_metre
    viewport = paper.add_viewport(
        *(centre.tolist(), size.tolist(), seen.tolist(), float(size[1]) / view.mm_per_metre),
        dxfattribs={"view_twist_angle": math.degrees(view.turn.yaw), "layer": "TITLE"},
    )
    viewport.frozen_layers = list(EVIDENCE_LAYERS)
    for shape in sheet.shapes:
        for line in shape.lines:
            paper.add_lwpolyline(line.tolist(), close=shape.closed, dxfattribs={"layer": "TITLE"})
            if shape.style.fill == INK:
                paper.add_hatch(dxfattribs={"layer": "TITLE"}).paths.add_polyline_path(
                    line.tolist()
                )
    for one in sheet.texts:
        text_entity(paper, one.text, one.at, one.size, one.angle, "TITLE", one.anchor)
