"""Sheets as PNG and PDF, through Matplotlib."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from matplotlib import rc_context, style
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from comnsense_ros.export.drawing.fonts import fonts_for
from comnsense_ros.export.drawing.sheet import DASHES, Sheet, baseline
from comnsense_ros.export.text import printable

MM_PER_INCH = 25.4
POINTS_PER_MM = 72 / MM_PER_INCH
MOST_PIXELS = 50e6
LONGEST_SIDE = 16000
ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def sheet_to_png(sheet: Sheet, dpi: float = 150) -> bytes:
    pixels_per_mm = min(
        dpi / MM_PER_INCH,
        math.sqrt(MOST_PIXELS / (sheet.width * sheet.height)),
        LONGEST_SIDE / max(sheet.width, sheet.height),
    )
    file = io.BytesIO()
    with _own_style():
        _figure(sheet, _fonts([sheet])).savefig(file, format="png", dpi=pixels_per_mm * MM_PER_INCH)
    return file.getvalue()


def sheets_to_pdf(sheets: Sequence[Sheet]) -> bytes:
    """Each sheet gets a page at its true size, with text that can be searched."""
    file = io.BytesIO()
    with (
        _own_style(),
        PdfPages(file, metadata={"Creator": "comnsense", "CreationDate": None}) as pages,
    ):
        fonts = _fonts(sheets)
        for sheet in sheets:
            pages.savefig(_figure(sheet, fonts))
    return file.getvalue()


@contextmanager
def _own_style() -> Iterator[None]:
    """A user's own matplotlibrc could crop the sheet, or send its text through TeX."""
    with style.context("default"), rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # `fonts_for` says it once
        yield


def _fonts(sheets: Sequence[Sheet]) -> list[str]:
    return fonts_for("".join(text.text for sheet in sheets for text in sheet.texts))


def _figure(sheet: Sheet, fonts: list[str]) -> Figure:
    figure = Figure(figsize=(sheet.width / MM_PER_INCH, sheet.height / MM_PER_INCH))
    paper = Affine2D().scale(1 / sheet.width, 1 / sheet.height) + figure.transFigure
    for shape in sheet.shapes:
        lines = [np.vstack([line, line[:1]]) if shape.closed else line for line in shape.lines]
        pen = shape.style
        patch = PathPatch(
            Path.make_compound_path(*(Path(line, closed=shape.closed) for line in lines)),
            transform=paper,
            facecolor=pen.fill if shape.closed else "none",
            edgecolor=pen.stroke,
            linewidth=pen.width * POINTS_PER_MM,
            linestyle=(0, [dash / pen.width for dash in DASHES]) if pen.dashed else "solid",
            joinstyle="round",
            snap=False,
        )
        figure.add_artist(patch)
    for text in sheet.texts:
        figure.text(
            *baseline(text),
            printable(text.text),
            transform=paper,
            fontfamily=fonts,
            fontsize=text.size * POINTS_PER_MM,
            fontweight="bold" if text.bold else "normal",
            color=text.colour,
            horizontalalignment=ALIGNMENTS[text.anchor],
            rotation=math.degrees(text.angle),
            rotation_mode="anchor",
            parse_math=False,
        )
    return figure
