"""Marks on paper. Lengths are millimetres, with y up."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import shapely
from numpy.typing import ArrayLike

from comnsense_ros.core.geometry import Floats, Point, Pose2
from comnsense_ros.core.geometry.segments import lines_of

INK = "#1c2128"
FAINT_INK = "#57606a"
LETTER_WIDTH = 0.56
"""A generous mean, as a share of the type size."""


@dataclass(frozen=True)
class Style:
    fill: str = "none"
    stroke: str = "none"
    width: float = 0.25
    dashed: bool = False


DASHES = (1.6, 1.0)
THIN = Style(stroke=FAINT_INK, width=0.18)


@dataclass(frozen=True, eq=False)
class Shape:
    """Closed lines are filled by the non-zero rule: outlines anticlockwise, holes clockwise."""

    lines: list[Floats]
    style: Style
    closed: bool


@dataclass(frozen=True)
class Text:
    text: str
    at: Point
    """Its anchor, half way up the capitals."""
    size: float
    anchor: Literal["start", "middle", "end"] = "start"
    angle: float = 0.0
    colour: str = INK
    bold: bool = False


@dataclass
class Sheet:
    title: str
    width: float
    height: float
    shapes: list[Shape] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    """They are drawn over the shapes."""

    def fill(self, rings: Iterable[ArrayLike], style: Style) -> None:
        self._add(rings, style, closed=True)

    def stroke(self, lines: Iterable[ArrayLike], style: Style) -> None:
        self._add(lines, style, closed=False)

    def write(self, text: Text) -> None:
        self.texts.append(text)

    def _add(self, lines: Iterable[ArrayLike], style: Style, closed: bool) -> None:
        if arrays := [np.asarray(line, dtype=np.float64) for line in lines]:
            self.shapes.append(Shape(list(arrays), style, closed))


def text_width(text: str, size: float) -> float:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return (len(text) + wide) * LETTER_WIDTH * size


def baseline(text: Text) -> Point:
    drop = 0.36 * text.size
    return text.at[0] + drop * np.sin(text.angle), text.at[1] - drop * np.cos(text.angle)


def box(x: float, y: float, width: float, height: float) -> Floats:
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])


def circle(centre: ArrayLike, radius: float) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring: Floats = np.add(centre, radius * np.stack([np.cos(angles), np.sin(angles)], axis=1))
    return ring


def hatching(area: shapely.Polygon, pitch: float = 0.9) -> list[Floats]:
    """Lines across an area. They are steep, so that they also cross a diagonal wall."""
    slope = Pose2(yaw=np.radians(55))
    corners = slope.inverse().apply(shapely.get_coordinates(area))
    (left, low), (right, high) = corners.min(axis=0), corners.max(axis=0)
    rows = np.arange(np.ceil(low / pitch), high / pitch) * pitch
    lines = slope.apply(np.reshape([[(left, y), (right, y)] for y in rows], (-1, 2, 2)))
    inside = shapely.get_parts(shapely.multilinestrings(lines_of(lines)) & area.buffer(0))
    return [shapely.get_coordinates(line) for line in inside if line.length]
