"""Sheets as SVG text. It is written with every plan, so it needs no plotting library."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.export.drawing.sheet import DASHES, Shape, Sheet, Text, baseline
from comnsense_ros.export.parts import Piece, text_of
from comnsense_ros.export.text import printable

FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"


def sheets_to_svg(sheets: Sequence[Sheet]) -> str:
    """One SVG document, which prints to scale."""
    return text_of(stacked([(sheet, [marks_of(sheet)]) for sheet in sheets], to_scale=True))


def stacked(pages: Sequence[tuple[Sheet, Iterable[Piece]]], to_scale: bool) -> Iterator[Piece]:
    """Sheets with their marks, one below another. Unless `to_scale`, they fill the viewer."""
    width = max(sheet.width for sheet, _ in pages)
    height = sum(sheet.height for sheet, _ in pages)
    size = f'width="{width:.1f}mm" height="{height:.1f}mm" ' if to_scale else ""
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}viewBox="0 0 {width:.1f} {height:.1f}" '
        f'font-family="{FONTS}" stroke-linejoin="round" role="img">\n'
        f"<title>{_escaped('; '.join(sheet.title for sheet, _ in pages))}</title>\n"
        f'<rect width="{width:.1f}" height="{height:.1f}" fill="#fff"/>\n'
    )
    bottom = 0.0
    for sheet, marks in pages:
        bottom += sheet.height
        yield from (f'<g transform="translate(0 {bottom:.1f})">\n', *marks, "</g>\n")
    yield "</svg>\n"


def marks_of(sheet: Sheet) -> str:
    return "".join(f"{mark}\n" for mark in (*map(_shape, sheet.shapes), *map(_text, sheet.texts)))


def path_data(
    lines: Iterable[Floats], closed: bool, decimals: int = 2, pose: Pose2 | None = None
) -> str:
    """SVG path data of lines that are moved by `pose`, with y turned to point down."""
    lines = [line for line in lines if len(line)]
    points = np.concatenate([*lines, np.empty((0, 2))])
    numbers = ((pose.apply(points) if pose else points) * (1, -1)).round(decimals).ravel().tolist()
    end = "Z" if closed else ""
    return "".join([f"M%r %r{' %r %r' * (len(line) - 1)}{end}" for line in lines]) % tuple(numbers)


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
