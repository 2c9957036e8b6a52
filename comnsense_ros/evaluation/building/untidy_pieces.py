"""Furniture that hides walls, or looks like one, at the height of a robot's laser."""

from __future__ import annotations

import math

import numpy as np
from shapely import Polygon

from comnsense_ros.core.geometry import Segment
from comnsense_ros.evaluation.building.pieces import Box, Piece, along, before, centred
from comnsense_ros.evaluation.building.shapes import band, stretch

POST_SPACING = 0.13


def _posts(line: Segment, offset: float, count: int, width: float, height: float) -> list[Box]:
    starts = np.linspace(0, line.length - width, count)
    feet = (stretch(line, start, start + width) for start in starts)
    return [(band(foot, offset - width / 2, offset + width / 2), 0.0, height) for foot in feet]


def _square_to(wall: Segment, rng: np.random.Generator) -> float:
    return math.atan2(*wall.direction[::-1]) + float(rng.choice([0, math.pi / 2]))


def _cupboard_run(wall: Segment, rng: np.random.Generator) -> Piece:
    back = along(wall, wall.length * rng.uniform(0.5, 1.2), rng)
    back = along(back, 8.0, rng)
    depth, height = rng.uniform(0.38, 0.62), rng.choice([0.8, 1.2, 2.0, 2.1])
    return Piece("cupboards", ((band(back, 0.02, depth), 0.0, height),))


def _panelled_desk(wall: Segment, rng: np.random.Generator) -> Piece:
    """One or two desks stand out from the wall, with a panel from end to end."""
    foot = along(wall, 0.1, rng).middle
    length = rng.choice([1.6, 1.6, 2.0, 3.2])
    yaw = math.atan2(*wall.normal[::-1])
    spine = centred(foot + wall.normal * (length / 2 + 0.04), length, yaw)
    near = rng.choice([-0.02, -0.8])
    boxes = (
        (band(spine, near, 0.8), 0.71, 0.75),
        (band(spine, -0.02, 0.02), 0.1, rng.choice([0.71, 1.3])),
        (band(stretch(spine, length - 0.04, length), near, 0.8), 0.0, 0.71),
    )
    return Piece("panelled desk", boxes)


def _table(wall: Segment, rng: np.random.Generator) -> Piece:
    """Chairs are pushed under both of its long sides."""
    spine = centred(before(wall, 1.2, 3.5, rng), rng.uniform(1.2, 3.2), _square_to(wall, rng))
    boxes = [(band(spine, -0.6, 0.6), 0.71, 0.75)]
    for side in (-1, 1):
        boxes += _posts(spine, side * 0.42, 2, 0.06, 0.71)
        for start in np.arange(0.15, spine.length - 0.55, 0.7):
            seat = stretch(spine, start, start + 0.42)
            for offset in (0.18, 0.57):
                boxes += _posts(seat, side * offset, 2, 0.03, 0.45)
    return Piece("table", tuple(boxes))


def _divider(wall: Segment, rng: np.random.Generator) -> Piece:
    back = centred(before(wall, 1.0, 4.0, rng), rng.uniform(1.6, 3.2), _square_to(wall, rng))
    return Piece("divider", ((band(back, -0.22, 0.22), 0.0, rng.choice([1.1, 1.5, 1.9])),))


def _carton(wall: Segment, rng: np.random.Generator) -> Piece:
    size = rng.uniform(0.25, 0.6)
    foot = centred(before(wall, 0.3, 0.8, rng), size, rng.uniform(0, math.tau))
    return Piece("carton", ((band(foot, -size / 2, size / 2), 0.0, rng.uniform(0.4, 0.9)),))


def _railing(wall: Segment, rng: np.random.Generator) -> Piece:
    rail = centred(before(wall, 0.9, 3.0, rng), rng.uniform(2.0, 5.0), _square_to(wall, rng))
    handrail: Polygon = band(rail, -0.025, 0.025)
    posts = _posts(rail, 0.0, round(rail.length / POST_SPACING), 0.025, 0.95)
    return Piece("railing", ((handrail, 0.95, 1.0), *posts))


UNTIDY = (
    (_cupboard_run, 0.07, 0.015),
    (_panelled_desk, 0.05, 0.0),
    (_table, 0.025, 0.003),
    (_divider, 0.012, 0.0),
    (_railing, 0.003, 0.012),
    (_carton, 0.12, 0.02),
)
"""Each maker comes with its pieces to the square metre, in rooms and in hallways."""
