"""Sheets as SVG text. It is written with every plan, so it needs no plotting library."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.export.drawing.sheet import DASHES, Shape, Sheet, Text, baseline
from comnsense_ros.export.text import printable

FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"


def sheets_to_svg(sheets: Sequence[Sheet], to_scale: bool = True) -> str:
    """The sheets go one below another. Unless `to_scale`, they fill the viewer's width."""
    width = max(sheet.width for sheet in sheets)
    height = sum(sheet.height for sheet in sheets)
    size = f'width="{width:.1f}mm" height="{height:.1f}mm" ' if to_scale else ""
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}viewBox="0 0 {width:.1f} {height:.1f}" '
        f'font-family="{FONTS}" stroke-linejoin="round" role="img">',
        f"<title>{_escaped('; '.join(sheet.title for sheet in sheets))}</title>",
        f'<rect width="{width:.1f}" height="{height:.1f}" fill="#fff"/>',
    ]
    bottom = 0.0
    for sheet in sheets:
        bottom += sheet.height
        parts.append(f'<g transform="translate(0 {bottom:.1f})">')
        parts += [*map(_shape, sheet.shapes), *map(_text, sheet.texts), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def path_data(lines: Iterable[Floats], closed: bool, decimals: int = 2) -> str:
    """It returns SVG path data, with y turned to point down."""
    end = "Z" if closed else ""
    numbers = (np.round(line * (1, -1), decimals).ravel().tolist() for line in lines if len(line))
    return "".join(f"M{' '.join(map(str, line))}{end}" for line in numbers)


def _escaped(text: str) -> str:
    return escape(printable(text))


def _shape(shape: Shape) -> str:
    style = shape.style
    dashes = f' stroke-dasharray="{DASHES[0]} {DASHES[1]}"' if style.dashed else ""
    return (
        f'<path fill="{style.fill if shape.closed else "none"}" stroke="{style.stroke}" '
        f'stroke-width="{style.width}"{dashes} d="{path_data(shape.lines, shape.closed)}"/>'
    )


def _text(text: Text) -> str:
    x, y = baseline(text)
    turn = f" rotate({-math.degrees(text.angle):.1f})" if abs(text.angle) > 1e-3 else ""
    weight = ' font-weight="bold"' if text.bold else ""
    return (
        f'<text transform="translate({x:.2f} {-y:.2f}){turn}" font-size="{text.size:.2f}" '
        f'text-anchor="{text.anchor}" fill="{text.colour}"{weight}>{_escaped(text.text)}</text>'
    )
